package sources

import (
	"io"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/trainlog"
)

// Config says which systems to read, and how. Its parts are the sections of the
// config file, and docs/start/configuration.md describes each setting.
type Config struct {
	SSH   SSH
	Hosts []string // nodes that have no scheduler

	Slurm      Slurm
	SlurmREST  SlurmREST
	Kubernetes Kubernetes
	OpenStack  OpenStack

	Nodes      Nodes
	Agent      Agent
	Prometheus Prometheus
	Grafana    Grafana
	Logs       Logs
	Poll       Poll

	CacheDir string // for the probes' answers and a persistent SSH socket; empty for none
	ReadOnly bool   // never start a step in a job
	Stacks   bool   // run py-spy on the processes of the open job

	// Ask shows the login's prompts to the user, and Notices receives its banners. They are used only during Open, and may be nil.
	Ask     func(question string, echo bool) (string, error)
	Notices io.Writer
}

// SSH says how to reach a login node.
type SSH struct {
	Host    string // empty for this machine
	Config  string // as for ssh -F
	Client  string // "openssh" or "native"; any other value prefers OpenSSH where it works
	Persist time.Duration
}

// Slurm locates Slurm's commands if gpuctl cannot find them itself.
type Slurm struct {
	BinDir, Conf string
	Cluster      string // as for -M; empty for the login node's own
	Sudo         bool   // change nodes through sudo
}

// SlurmREST says which slurmrestd to read, and how.
type SlurmREST struct {
	URL     string // empty for none
	Version string // such as v0.0.42; empty to negotiate it
	User    string // empty for the one that the token names
	CAFile  string

	// At most one of these is set. With none, the token is in SLURM_JWT.
	TokenEnv, TokenFile, TokenCommand string
}

// Kubernetes says which cluster to read. If both Config and Context are empty, gpuctl does not read Kubernetes.
type Kubernetes struct {
	Config, Context string
	Namespaces      []string // the namespaces to read; nil for all that the account may see
}

// OpenStack says which cloud to read, and what counts as a GPU there.
type OpenStack struct {
	Cloud                   string // empty for none
	CloudsFile              string
	GPUClasses, GPUAliases  []string
	HostGPUs, BareMetalGPUs map[string]float64 // by hostlist; by Ironic's resource class
}

// Nodes says how to visit the compute nodes.
type Nodes struct {
	Via, Visit            string
	SSHOptions            []string
	Concurrency           int
	Rate                  int // visits begun each second
	Timeout, MountTimeout time.Duration
}

// Agent says how to use gpuctl-agent on the nodes that have it.
type Agent struct {
	Use     bool
	Path    string
	Streams int // the maximum number of nodes to stream from at once
}

// Prometheus says which server to read, and how.
type Prometheus struct {
	URL                      string // empty for none
	Via, NodeLabel, Selector string
	Aliases                  map[string]string // maps a site's own name for a series to the standard name

	BearerTokenFile           string
	Username, PasswordFile    string
	CAFile, CertFile, KeyFile string
	Headers                   map[string]string
}

// Grafana says which server the scorecard's probes query.
type Grafana struct {
	URL       string // empty for none
	TokenFile string
}

// Logs says how to read jobs' logs.
type Logs struct {
	Formats *trainlog.Formats // nil for those that are built in
	// ParseModel reads a Hugging Face config.json. If it is nil, no job's script or files are read.
	ParseModel func(json []byte) (cluster.Model, error)

	Paths string // the file that caches the logs' paths
	Named string // overrides the log path of the open job: a local file, or else one on the login node
}

// Poll holds the time between readings of each kind.
type Poll struct {
	Scheduler, Accounting, Prometheus, Nodes, Logs time.Duration

	Focus time.Duration // for the nodes on screen, and the open job's log
}
