package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/internal/trainlog"
	"gpuctl/sources/internal/devices"
	"gpuctl/sources/internal/host"
	"gpuctl/sources/internal/kernellog"
	"gpuctl/sources/internal/kubernetes"
	"gpuctl/sources/internal/prometheus"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/slurm"
	"gpuctl/sources/internal/sshconn"
	"gpuctl/sources/internal/sweep"
)

// Config says which systems to read, and how. docs/configuration.md describes each setting.
type Config struct {
	SSH, SSHConfig, SSHClient string
	SSHPersist                time.Duration
	Hosts                     []string // nodes that have no scheduler

	SlurmREST  SlurmREST
	Kubernetes Kubernetes
	OpenStack  OpenStack

	SlurmBinDir, SlurmConf string
	SlurmCluster           string // as for -M; empty for the login node's own
	Sudo                   bool

	NodesVia, NodesVisit string
	NodesSSHOptions      []string
	NodesConcurrency     int
	NodesRate            int
	NodesTimeout         time.Duration

	UseAgent     bool
	AgentPath    string
	AgentStreams int
	MountTimeout time.Duration

	Prometheus, PrometheusVia, PrometheusNodeLabel, PrometheusSelector string
	PrometheusAliases                                                  map[string]string
	PrometheusAccess                                                   PrometheusAccess

	Grafana, GrafanaTokenFile string
	CacheDir                  string // for the answers to probes, and a kept SSH socket; empty for none

	LogFormats *trainlog.Formats // nil for those that are built in
	LogPaths   string            // the file in which they are remembered
	Log        string            // the open job's, in place of the scheduler's word: a file here, or else on the login node
	ReadOnly   bool              // never start a step in a job

	LogsInterval, SchedulerInterval, AccountingInterval, NodesInterval, FocusInterval, PrometheusInterval time.Duration

	// Ask puts the login's questions to the user, and Notices shows its
	// banners. They are used only during Open, and may be nil.
	Ask     func(question string, echo bool) (string, error)
	Notices io.Writer
}

// PrometheusAccess is what a Prometheus may ask of a client.
type PrometheusAccess = prometheus.Access

// Open logs in if it must, and returns the sources. It reads nothing from them.
func Open(ctx context.Context, cfg Config) (*Set, error) {
	o := &opener{Config: cfg, set: &Set{Mode: cluster.Live}, runner: shell.Local{}}
	o.set.Login = o.login
	o.set.Name, _ = os.Hostname() // a label, and no loss if missing
	for _, add := range []func(context.Context) error{o.addLogin, o.addScheduler, o.addNodes, o.addPrometheus, o.addProbes} {
		if err := add(ctx); err != nil {
			return nil, errors.Join(err, o.set.Close())
		}
	}
	if len(o.set.Feeds) == 0 {
		return nil, errors.New("this machine has neither Slurm nor nvidia-smi; " +
			"name a login node with --ssh HOST, or try `gpuctl demo`")
	}
	return o.set, nil
}

type opener struct {
	Config
	set    *Set
	runner shell.Runner  // on the login node, or this machine
	conn   *sshconn.Conn // nil without SSH
	slurm  *slurm.Client // nil without it

	kube *kubernetes.Client // likewise
}

func (o *opener) add(feed Feed) {
	o.set.Feeds = append(o.set.Feeds, feed)
	if c, ok := feed.Source.(io.Closer); ok {
		o.set.closers = append(o.set.closers, c)
	}
}

// ttl lets values stay fresh through one missed poll.
func ttl(interval time.Duration) time.Duration { return 2*interval + 15*time.Second }

func (o *opener) addLogin(ctx context.Context) error {
	if o.SSH == "" {
		return nil
	}
	o.conn = sshconn.New(sshconn.Options{
		Target: o.SSH, ConfigFile: o.SSHConfig, Client: o.SSHClient, Persist: o.SSHPersist, PersistDir: o.CacheDir, Ask: o.Ask, Notices: o.Notices,
	})
	o.runner, o.set.Name, o.set.closers = o.conn, o.SSH, append(o.set.closers, o.conn)
	err := o.conn.Login(ctx)
	if o.Prometheus != "" && o.PrometheusVia != "ssh" && ctx.Err() == nil {
		return nil // there is still something to show, and the sources that need SSH will say what is wrong
	}
	return err
}

// addScheduler opens the one system that lists the nodes and takes them out of service.
func (o *opener) addScheduler(ctx context.Context) error {
	if err := o.oneScheduler(); err != nil {
		return err
	}
	switch {
	case len(o.Hosts) > 0:
		o.add(Feed{Source: hostList(o.Hosts), Name: "hosts", Role: cluster.Scheduling, Reads: "the nodes given", Interval: time.Minute, Timeout: time.Second})
		return nil
	case o.OpenStack.Cloud != "":
		return o.addOpenStack(ctx)
	case o.Kubernetes.named() && (o.SSH != "" || o.SlurmREST.URL != ""):
		return o.addSlurmOnKubernetes(ctx)
	case o.Kubernetes.named():
		return o.addKubernetes(ctx)
	}
	return o.addSlurm(ctx)
}

// oneScheduler refuses to guess, since a drain would go to whichever system won.
func (o *opener) oneScheduler() error {
	var named []string
	if len(o.Hosts) > 0 {
		named = append(named, "a list of hosts")
	}
	if o.OpenStack.Cloud != "" {
		named = append(named, "an OpenStack cloud")
	}
	if o.Kubernetes.named() {
		named = append(named, "a Kubernetes cluster")
	} else if o.SlurmREST.URL != "" {
		named = append(named, "slurmrestd")
	}
	if len(named) > 1 {
		return fmt.Errorf("the flags and the config name %s; choose one, or give each a name under clusters in the config", strings.Join(named, " and "))
	}
	return nil
}

// overAPI reports whether the scheduler is reached without a shell.
func (o *opener) overAPI() bool {
	return o.OpenStack.Cloud != "" || o.Kubernetes.named() || o.SlurmREST.URL != ""
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (o *opener) addNodes(context.Context) error {
	if o.NodesVia == "none" || o.NodesVia == "srun" {
		return nil
	}
	if o.conn == nil && o.overAPI() && o.NodesVia != "login" {
		return nil // nothing says that this machine can reach those nodes
	}
	if o.conn == nil && len(o.set.Feeds) == 0 {
		if !slices.ContainsFunc([]string{"nvidia-smi", "amd-smi"}, installed) {
			return nil // this machine has nothing to visit
		}
	}
	if o.conn == nil && o.NodesVia == "direct" {
		return errors.New("nodes.via: direct tunnels through a login node; give one with --ssh, or use nodes.via: login")
	}
	o.add(Feed{
		Source: sweep.New(sweep.Options{
			Probes: o.probes, Routes: o.routes, Self: o.runner, Visit: o.NodesVisit, Concurrency: o.NodesConcurrency, Rate: o.NodesRate,
			Streams: o.AgentStreams, Backed: o.Prometheus != "",
			Interval: o.NodesInterval, FocusInterval: o.FocusInterval, Deadline: 3*o.NodesTimeout + 2*o.MountTimeout + 15*time.Second,
		}),
		Name: "nodes", Role: cluster.Telemetry, Reads: "GPUs, fabric, kernel log, hosts", Interval: time.Second, Timeout: time.Hour,
	})
	return nil
}

// probes are in the order that they run, with those that may hang last.
func (o *opener) probes() []sweep.Probe {
	return []sweep.Probe{
		kernellog.NewProbe(), host.NewProbe(o.MountTimeout),
		devices.NewProbe(devices.Options{Timeout: o.NodesTimeout, UseAgent: o.UseAgent, AgentPath: o.AgentPath}),
	}
}

func (o *opener) routes(node string) []shell.Runner {
	if err := o.ambiguous(node); err != nil {
		return []shell.Runner{noRoute{err}}
	}
	through := o.runner
	if o.conn != nil {
		through = o.conn.Shared()
	}
	var routes []shell.Runner
	if o.NodesVia != "direct" {
		routes = append(routes, shell.Relay{Through: through, Node: node, Options: o.NodesSSHOptions})
	}
	if o.NodesVia != "login" && o.conn != nil {
		routes = append(routes, o.conn.Node(node))
	}
	return routes
}

// A hostList is the inventory of nodes that have no scheduler.
type hostList []string

func (h hostList) Poll(_ context.Context, want cluster.Want) (cluster.Update, error) {
	inventory := &cluster.Inventory{Origin: &cluster.Origin{Source: "hosts", Via: "--hosts", At: want.Now, TTL: time.Hour}}
	seen := map[string]bool{}
	for _, name := range h {
		if !seen[name] {
			seen[name], inventory.Machines = true, append(inventory.Machines, cluster.Machine{Name: name})
		}
	}
	return cluster.Update{Inventory: inventory}, nil
}
