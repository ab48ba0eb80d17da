package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"gpuctl/internal/attest"
	"gpuctl/internal/cluster"
	"gpuctl/internal/evidence"
	"gpuctl/internal/limit"
	"gpuctl/internal/trainlog"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// LogFormats returns the formats of training logs: the user's, in order of name, and those that are built in.
func (c *Config) LogFormats() (*trainlog.Formats, error) {
	var custom []trainlog.Format
	for _, name := range slices.Sorted(maps.Keys(c.Logs.Formats)) {
		custom = append(custom, trainlog.Format{Name: name, Pattern: c.Logs.Formats[name]})
	}
	formats, err := trainlog.Compile(custom)
	if err != nil {
		return nil, fmt.Errorf("logs.formats in the config: %w", err)
	}
	return formats, nil
}

// Sources returns the settings of the sources.
func (c *Config) Sources() (sources.Config, error) {
	hosts, err := cluster.ExpandHosts(c.Hosts)
	if err != nil {
		return sources.Config{}, fmt.Errorf("--hosts: %w", err)
	}
	formats, err := c.LogFormats()
	if err != nil {
		return sources.Config{}, err
	}
	return sources.Config{
		Grafana: c.Grafana.URL, GrafanaTokenFile: c.Grafana.TokenFile, CacheDir: userFile("XDG_CACHE_HOME", ".cache", ""),
		LogFormats: formats, LogPaths: c.Logs.Paths, LogsInterval: c.Poll.Logs, ReadOnly: c.ReadOnly,
		SSH: c.SSH.Host, SSHConfig: c.SSH.Config, SSHClient: c.SSH.Client, SSHPersist: c.SSH.Persist, Hosts: hosts,
		SlurmREST: c.SlurmREST.source(), Kubernetes: c.Kubernetes.source(), OpenStack: c.OpenStack.source(),
		SlurmBinDir: c.Slurm.BinDir, SlurmConf: c.Slurm.Conf, SlurmCluster: c.Slurm.Cluster, Sudo: c.Drain.Sudo,
		NodesVia: c.Nodes.Via, NodesVisit: c.Nodes.Visit, NodesSSHOptions: c.Nodes.SSHOptions,
		NodesConcurrency: c.Nodes.Concurrency, NodesRate: c.Nodes.Rate, NodesTimeout: c.Nodes.Timeout, MountTimeout: c.Nodes.MountTimeout,
		UseAgent: c.Agent.Use, AgentPath: c.Agent.Path, AgentStreams: c.Agent.Streams,
		Prometheus: c.Prometheus.URL, PrometheusVia: c.Prometheus.Via, PrometheusNodeLabel: c.Prometheus.NodeLabel,
		PrometheusSelector: c.Prometheus.Selector, PrometheusAliases: c.Prometheus.Aliases,
		PrometheusAccess: sources.PrometheusAccess{
			BearerTokenFile: c.Prometheus.BearerTokenFile, Username: c.Prometheus.Username, PasswordFile: c.Prometheus.PasswordFile,
			CAFile: c.Prometheus.CAFile, CertFile: c.Prometheus.CertFile, KeyFile: c.Prometheus.KeyFile, Headers: c.Prometheus.Headers,
		},
		SchedulerInterval: c.Poll.Scheduler, AccountingInterval: c.Poll.Accounting, PrometheusInterval: c.Poll.Prometheus,
		NodesInterval: c.Poll.Nodes, FocusInterval: c.Poll.Focus,
	}, nil
}

// Scoring returns the settings of scoring, for figures that cover the window.
func (c *Config) Scoring(window time.Duration) scoring.Settings {
	racks, _ := c.rackOfNodes() // Load has checked them
	return scoring.Settings{
		Racks:              racks,
		Window:             window,
		CheckpointInterval: c.Goodput.CheckpointInterval, RestartTime: c.Goodput.RestartTime, InferLinks: c.Goodput.InferLinks,
		SaveTime: c.Goodput.SaveTime, GPUModels: c.MFU.GPUModels,
		QueueTarget: c.Queue.Target, GPUNumbering: c.Slurm.GPUNumbering, Thresholds: c.Findings,
	}
}

func (c *Config) rackOfNodes() (map[string]string, error) {
	racks := map[string]string{}
	for _, rack := range slices.Sorted(maps.Keys(c.Racks)) {
		nodes, err := cluster.ExpandHosts(c.Racks[rack])
		if err != nil {
			return nil, fmt.Errorf("racks.%s in the config: %w", rack, err)
		}
		for _, node := range nodes {
			if other := racks[node]; other != "" && other != rack {
				return nil, fmt.Errorf("racks in the config: %s is in both %s and %s", node, other, rack)
			}
			racks[node] = rack
		}
		if len(racks) > cluster.MaxHosts {
			return nil, fmt.Errorf("racks in the config: %w", cluster.ErrTooManyHosts)
		}
	}
	return racks, nil
}

// ReadScoreFiles adds the version floors, the attestations and the benchmarks' results to the settings.
func (c *Config) ReadScoreFiles(s *scoring.Settings) (err error) {
	if s.Floors, err = c.floors(); err != nil {
		return err
	}
	if c.Score.Attest != "" {
		if s.Declared, err = attest.Load(c.Score.Attest, s.Floors.Components(), time.Now()); err != nil {
			return err
		}
	}
	if c.Score.Evidence != "" {
		files, err := evidence.Read(c.Score.Evidence)
		if err != nil {
			return err
		}
		s.Benchmarks = scoring.ReadBenchmarks(files)
	}
	return nil
}

// floors returns the site's version floors, or else those that are built in.
func (c *Config) floors() (*scoring.Floors, error) {
	if c.Score.Floors == "" {
		return scoring.DefaultFloors(), nil
	}
	text, err := limit.ReadFile(c.Score.Floors, limit.File)
	if err != nil {
		return nil, fmt.Errorf("read the version floors: %w", err)
	}
	floors, err := scoring.ParseFloors(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Score.Floors, err)
	}
	return floors, nil
}
