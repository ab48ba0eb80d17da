package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/kubernetes"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/slurm"
	"gpuctl/sources/internal/sshconn"
)

// Open logs in if necessary, and returns the sources. It does not poll them.
func Open(ctx context.Context, cfg Config) (*Set, error) {
	o := &opener{Config: cfg, set: &Set{Mode: cluster.Live}, runner: shell.Local{}}
	o.set.Login, o.set.DialSocket, o.set.Location = o.login, o.dialSocket, o.location
	o.set.Name, _ = os.Hostname() // only a label, so an error does not matter
	for _, add := range []func(context.Context) error{o.addLogin, o.addScheduler, o.addNodes, o.addHangs, o.addPrometheus, o.addProbes} {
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
	slurm  *slurm.Client // nil without Slurm

	kube *kubernetes.Client // nil without Kubernetes

	visitsNodes bool // gpuctl logs in to the compute nodes
	names       nodeNames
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
	if o.SSH.Host == "" {
		return nil
	}
	o.conn = sshconn.New(sshconn.Options{
		Target: o.SSH.Host, ConfigFile: o.SSH.Config, Client: o.SSH.Client, Persist: o.SSH.Persist, PersistDir: o.CacheDir, Ask: o.Ask, Notices: o.Notices,
	})
	o.runner, o.set.Name = o.conn, o.SSH.Host
	o.set.closers = append(o.set.closers, o.conn)
	err := o.conn.Login(ctx)
	if o.Prometheus.URL != "" && o.Prometheus.Via != "ssh" && ctx.Err() == nil {
		return nil // Prometheus still has data to show, and the sources that need SSH will report the error
	}
	return err
}

// addScheduler opens the one system that lists the nodes and takes them out of service.
func (o *opener) addScheduler(ctx context.Context) error {
	if err := o.checkOneScheduler(); err != nil {
		return err
	}
	switch {
	case len(o.Hosts) > 0:
		o.add(Feed{
			Source: hostList(o.Hosts), Name: "hosts", Role: cluster.SchedulerRole, Reads: "the nodes given", Interval: time.Minute, Timeout: time.Second,
		})
		return nil
	case o.OpenStack.Cloud != "":
		return o.addOpenStack()
	case o.Kubernetes.named() && (o.SSH.Host != "" || o.SlurmREST.URL != ""):
		return o.addSlurmOnKubernetes(ctx)
	case o.Kubernetes.named():
		return o.addKubernetes()
	}
	return o.addSlurm(ctx)
}

// checkOneScheduler fails if several schedulers are configured. It does not guess, because a drain could go to the wrong one.
func (o *opener) checkOneScheduler() error {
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
