// Package config reads gpuctl's settings. The user's file beats the site's,
// except that the site's poll.minimum binds everyone. No file is needed.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gpuctl/internal/yamlfile"
	"gpuctl/scoring"
)

// Config is every setting. docs/configuration.md describes them.
type Config struct {
	SSH struct {
		Host    string        `yaml:"host"`
		Config  string        `yaml:"config"`
		Client  string        `yaml:"client" choices:"auto openssh native"`
		Persist time.Duration `yaml:"persist"`
	} `yaml:"ssh"`
	Hosts    string `yaml:"hosts"`
	ReadOnly bool   `yaml:"read_only"`
	Theme    string `yaml:"theme"`
	Colors   string `yaml:"colors" choices:"auto none 16 256 truecolor"`
	ASCII    string `yaml:"ascii" choices:"auto yes no"`
	Mouse    bool   `yaml:"mouse"`

	Cluster  string                           `yaml:"cluster"`
	Clusters []yamlfile.Entry[yamlfile.Layer] `yaml:"clusters"`

	Keys     map[string]string         `yaml:"keys"`
	Commands []yamlfile.Entry[Command] `yaml:"commands"`
	Racks    map[string]string         `yaml:"racks"`

	Slurm struct {
		BinDir       string `yaml:"bin_dir"`
		Conf         string `yaml:"conf"`
		Cluster      string `yaml:"cluster"`
		GPUNumbering string `yaml:"gpu_numbering" choices:"auto index minor"`
	} `yaml:"slurm"`
	SlurmREST  SlurmREST  `yaml:"slurmrestd"`
	Kubernetes Kubernetes `yaml:"kubernetes"`
	OpenStack  OpenStack  `yaml:"openstack"`

	Nodes struct {
		Via          string        `yaml:"via" choices:"auto login direct srun none"`
		Visit        string        `yaml:"visit" choices:"auto all mine"`
		SSHOptions   []string      `yaml:"ssh_options"`
		Concurrency  int           `yaml:"concurrency"`
		Rate         int           `yaml:"rate"`
		Timeout      time.Duration `yaml:"timeout"`
		MountTimeout time.Duration `yaml:"mount_timeout"`
	} `yaml:"nodes"`
	Agent struct {
		Use     bool   `yaml:"use"`
		Path    string `yaml:"path"`
		Streams int    `yaml:"streams" least:"0"`
	} `yaml:"agent"`
	Prometheus struct {
		URL       string            `yaml:"url"`
		Via       string            `yaml:"via" choices:"auto direct ssh"`
		NodeLabel string            `yaml:"node_label"`
		Selector  string            `yaml:"selector"`
		Aliases   map[string]string `yaml:"aliases"`

		BearerTokenFile string            `yaml:"bearer_token_file"`
		Username        string            `yaml:"username"`
		PasswordFile    string            `yaml:"password_file"`
		CAFile          string            `yaml:"ca_file"`
		CertFile        string            `yaml:"cert_file"`
		KeyFile         string            `yaml:"key_file"`
		Headers         map[string]string `yaml:"headers"`
	} `yaml:"prometheus"`
	Poll struct {
		Scheduler  time.Duration `yaml:"scheduler"`
		Accounting time.Duration `yaml:"accounting"`
		Nodes      time.Duration `yaml:"nodes"`
		Focus      time.Duration `yaml:"focus"`
		Prometheus time.Duration `yaml:"prometheus"`
		Logs       time.Duration `yaml:"logs"`
		Minimum    time.Duration `yaml:"minimum"`
	} `yaml:"poll"`

	Drain struct {
		Sudo    bool   `yaml:"sudo"`
		Journal string `yaml:"journal"`
	} `yaml:"drain"`
	Goodput struct {
		CheckpointInterval time.Duration `yaml:"checkpoint_interval"`
		RestartTime        time.Duration `yaml:"restart_time"`
		SaveTime           time.Duration `yaml:"save_time"`
		InferLinks         bool          `yaml:"infer_links"`
	} `yaml:"goodput"`
	Logs struct {
		Formats map[string]string `yaml:"formats"`
		Paths   string            `yaml:"paths"`
	} `yaml:"logs"`
	MFU struct {
		GPUModels map[string]string `yaml:"gpu_models"`
	} `yaml:"mfu"`
	Usage struct {
		Prices   map[string]float64 `yaml:"prices"`
		Currency string             `yaml:"currency"`
	} `yaml:"usage"`
	Score struct {
		Attest     string        `yaml:"attest"`
		Evidence   string        `yaml:"evidence"`
		Floors     string        `yaml:"floors"`
		ProbeEvery time.Duration `yaml:"probe_every"`
	} `yaml:"score"`
	Grafana struct {
		URL       string `yaml:"url"`
		TokenFile string `yaml:"token_file"`
	} `yaml:"grafana"`
	Queue struct {
		Target time.Duration `yaml:"target"`
	} `yaml:"queue"`
	Findings scoring.Thresholds `yaml:"findings"`
}

// A Command is one of the user's own, for the cockpit.
type Command struct {
	Run   string `yaml:"run" required:"yes"`
	Key   string `yaml:"key"`
	Help  string `yaml:"help"`
	Needs string `yaml:"needs" choices:"node nodes job"`
	Safe  bool   `yaml:"safe"`
}

// Default returns the settings that apply where no file says otherwise.
func Default() *Config {
	c := &Config{Mouse: true, Theme: "auto"}
	c.SSH.Client, c.Nodes.Via, c.Nodes.Visit, c.Prometheus.Via = "auto", "auto", "auto", "auto"
	// 512 nodes in two minutes, if a visit takes up to four seconds.
	c.Nodes.Rate, c.Nodes.Concurrency, c.Nodes.Timeout = 6, 32, 15*time.Second
	c.Nodes.MountTimeout, c.Slurm.GPUNumbering, c.Agent.Use, c.Agent.Streams = 5*time.Second, "auto", true, 2
	c.Poll.Scheduler, c.Poll.Accounting, c.Poll.Prometheus = 30*time.Second, time.Minute, 15*time.Second
	c.Poll.Nodes, c.Poll.Focus, c.Poll.Minimum = 10*time.Second, 5*time.Second, time.Second

	c.Score.ProbeEvery = time.Hour

	s := scoring.DefaultSettings()
	c.Goodput.CheckpointInterval, c.Goodput.RestartTime, c.Goodput.InferLinks = s.CheckpointInterval, s.RestartTime, s.InferLinks
	c.Goodput.SaveTime, c.Findings, c.Poll.Logs = s.SaveTime, s.Thresholds, 15*time.Second
	return c
}

// SiteFile is where a site keeps the settings of all its users.
const SiteFile = "/etc/gpuctl/config.yaml"

// Load reads the site's file and then the user's, which is named or else in
// its usual place. Only a file that was named has to exist.
func Load(siteFile, named string) (*Config, error) { return LoadCluster(siteFile, named, "") }

// LoadCluster is [Load] for one of the clusters that the files name, or with "" for none.
func LoadCluster(siteFile, named, name string) (*Config, error) {
	c := Default()
	if err := c.readFile(siteFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	floor := max(c.Poll.Minimum, time.Second)
	err := c.readFile(cmp.Or(named, userFile("XDG_CONFIG_HOME", ".config", "config.yaml")))
	if err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	if err := c.checkClusters(); err != nil {
		return nil, err
	}
	if name != "" {
		if err := c.become(name); err != nil {
			return nil, err
		}
	}
	p := &c.Poll
	p.Minimum = max(p.Minimum, floor)
	for _, interval := range []*time.Duration{&p.Scheduler, &p.Accounting, &p.Nodes, &p.Focus, &p.Prometheus, &p.Logs} {
		*interval = max(*interval, p.Minimum)
	}
	c.Score.ProbeEvery = max(c.Score.ProbeEvery, time.Minute)
	c.Nodes.Timeout = max(c.Nodes.Timeout, time.Second)
	c.Nodes.MountTimeout = max(c.Nodes.MountTimeout, time.Second)
	for _, path := range []*string{
		&c.SSH.Config, &c.Prometheus.BearerTokenFile, &c.Prometheus.PasswordFile, &c.Prometheus.CAFile, &c.Prometheus.CertFile, &c.Prometheus.KeyFile,
		&c.Score.Attest, &c.Score.Evidence, &c.Score.Floors, &c.Grafana.TokenFile,
	} {
		*path = expandHome(*path)
	}
	c.Drain.Journal = cmp.Or(expandHome(c.Drain.Journal), userFile("XDG_STATE_HOME", ".local/state", "journal.jsonl"))
	c.Logs.Paths = cmp.Or(expandHome(c.Logs.Paths), userFile("XDG_STATE_HOME", ".local/state", "log-paths.jsonl"))
	_, formatsErr := c.LogFormats()
	_, racksErr := c.rackOfNodes()
	return c, errors.Join(formatsErr, racksErr)
}

func (c *Config) readFile(path string) error {
	err := yamlfile.Read(path, c)
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return fmt.Errorf("read the config: %w", err)
	}
	return err
}

// userFile follows the XDG base directory rules. It is "" for a user without a home.
func userFile(variable, underHome, name string) string {
	dir := os.Getenv(variable)
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(home, underHome)
	}
	return filepath.Join(dir, "gpuctl", name)
}

func expandHome(path string) string {
	rest, tilde := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); tilde && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
