// Package config reads gpuctl's settings. The user's file overrides the site's, except that nobody can lower the site's
// poll.minimum. Both files are optional.
package config

import (
	"time"

	"gpuctl/internal/config/yamlfile"
	"gpuctl/scoring"
)

// Config holds every setting. The field tags are the only description of each setting: the template,
// `gpuctl config show` and docs/reference/config.md are generated from them. [Setting] explains the tags.
//
//nolint:lll // a struct tag cannot be split across lines
type Config struct {
	SSH struct {
		Host    string        `yaml:"host" flag:"ssh" secret:"login" doc:"The login node, as [USER@]HOST. Without it gpuctl reads this machine." example:"ana@login"`
		Config  string        `yaml:"config" flag:"ssh-config" doc:"A file to use in place of ~/.ssh/config." example:"~/.ssh/cluster_config"`
		Client  string        `yaml:"client" choices:"auto openssh native" doc:"With openssh, gpuctl logs in with ssh and shares its connection; native does without it. With auto it is openssh where that is installed, except on Windows."`
		Persist time.Duration `yaml:"persist" doc:"Keep the login open for so long after gpuctl ends, so that the next run asks for no code. Only with openssh." example:"10m"`
	} `yaml:"ssh" doc:"The login node." see:"start/slurm.md#ssh"`
	Prometheus struct {
		URL       string            `yaml:"url" flag:"prometheus" secret:"url" doc:"Where it is." example:"http://prometheus:9090"`
		Via       string            `yaml:"via" choices:"auto direct ssh" doc:"Directly, through the SSH connection, or with auto the first that connects."`
		NodeLabel string            `yaml:"node_label" doc:"The label that names a node. Without it: Hostname, hostname, node, then instance." example:"host"`
		Selector  string            `yaml:"selector" doc:"Label matchers that pick one cluster among many." example:"cluster=\"atlas\""`
		Aliases   map[string]string `yaml:"aliases" doc:"A site's own names for series, each with the usual one." example:"our_temp: DCGM_FI_DEV_GPU_TEMP"`

		BearerTokenFile string            `yaml:"bearer_token_file" doc:"A file with the token. It is read for each request, so it can be renewed." example:"~/.config/gpuctl/prometheus.token"`
		Username        string            `yaml:"username" doc:"For basic authentication." example:"ana"`
		PasswordFile    string            `yaml:"password_file" doc:"A file with its password." example:"~/.config/gpuctl/prometheus.password"`
		CAFile          string            `yaml:"ca_file" doc:"The certificate of a private CA." example:"/etc/gpuctl/ca.pem"`
		CertFile        string            `yaml:"cert_file" doc:"A client certificate." example:"~/.config/gpuctl/client.pem"`
		KeyFile         string            `yaml:"key_file" doc:"Its key." example:"~/.config/gpuctl/client.key"`
		Headers         map[string]string `yaml:"headers" secret:"all" doc:"More headers, as for a tenant." example:"X-Scope-OrgID: atlas"`
	} `yaml:"prometheus" doc:"A Prometheus that has the exporters' series." see:"start/prometheus.md"`

	Hosts    string `yaml:"hosts" flag:"hosts" doc:"Nodes to watch without a scheduler, as a hostlist." example:"gpu[01-08]"`
	Server   string `yaml:"server" flag:"server" doc:"The socket of the team's server on the login node, if not /run/gpuctl/gpuctl.sock. With none, gpuctl always polls by itself." example:"none" see:"operate/team.md"`
	ReadOnly bool   `yaml:"read_only" flag:"read-only" doc:"Refuse every change to the cluster."`
	Theme    string `yaml:"theme" flag:"theme" doc:"Colours: dark, light, colorblind, contrast, a theme of your own, or auto to follow the terminal." see:"reference/themes.md"`
	Colors   string `yaml:"colors" choices:"auto none 16 256 truecolor" flag:"colors" doc:"How many colours the terminal has."`
	ASCII    string `yaml:"ascii" choices:"auto yes no" flag:"ascii" doc:"Draw with ASCII alone. With auto, that is where the locale is set and is not UTF-8."`
	Bell     bool   `yaml:"bell" doc:"Whether a new critical finding rings the bell and sends a desktop notification."`
	Mouse    bool   `yaml:"mouse" doc:"Whether the cockpit takes clicks and the wheel."`

	Cluster  string                           `yaml:"cluster" flag:"cluster" doc:"The one under clusters to use where none is asked for."`
	Clusters []yamlfile.Entry[yamlfile.Layer] `yaml:"clusters" doc:"Several clusters, each with its own settings under its name." example:"atlas: {ssh: {host: login.atlas}}" see:"start/clusters.md"`

	Keys     map[string]string         `yaml:"keys" doc:"Other keys for the cockpit's actions." example:"drain-now: ctrl+d" see:"operate/cockpit.md#other-keys"`
	Commands []yamlfile.Entry[Command] `yaml:"commands" doc:"Your own commands in the cockpit." example:"state: {run: 'sinfo -n $NODE', key: ctrl+p, needs: node, safe: true}" see:"operate/cockpit.md#shells-and-your-own-commands"`
	Racks    map[string]string         `yaml:"racks" doc:"The hostlist of each rack, for the map." example:"a1: gpu[01-04]" see:"operate/cockpit.md#the-fleet-map"`

	Tests []yamlfile.Entry[Test] `yaml:"tests" doc:"A site's own tests of a node, for gpuctl test and for repairs." example:"hpl: {run: /opt/site/hpl-check, timeout: 5m}" see:"operate/node-tests.md#a-sites-own-tests"`

	Slurm struct {
		BinDir       string `yaml:"bin_dir" doc:"Where scontrol is, if not even a login shell finds it." example:"/opt/slurm/bin"`
		Conf         string `yaml:"conf" doc:"The value of SLURM_CONF." example:"/etc/slurm/slurm.conf"`
		Cluster      string `yaml:"cluster" doc:"Another cluster than the login node's own, as for -M." example:"boreas" see:"start/slurm.md#other-clusters-and-federations"`
		GPUNumbering string `yaml:"gpu_numbering" choices:"auto index minor" doc:"What Slurm's GPU numbers follow: index with AutoDetect=nvml, else minor. With auto, gpuctl works it out."`
	} `yaml:"slurm" doc:"Slurm, through its commands." see:"start/slurm.md#slurm"`
	SlurmREST  SlurmREST  `yaml:"slurmrestd" doc:"Slurm, through its REST API. Give the token in at most one way." see:"start/slurmrestd.md"`
	Kubernetes Kubernetes `yaml:"kubernetes" doc:"Kubernetes, which a config or a context turns on." see:"start/kubernetes.md"`
	OpenStack  OpenStack  `yaml:"openstack" doc:"OpenStack, which naming a cloud turns on." see:"start/openstack.md"`

	Nodes struct {
		Via          string        `yaml:"via" choices:"auto login direct srun none" doc:"With login, gpuctl uses the login node's own ssh; direct tunnels to each node with your keys; auto tries them in that order; srun steps into each job of yours that you open; none visits no node." see:"jobs/jobs.md#where-nodes-refuse-ssh"`
		Visit        string        `yaml:"visit" choices:"auto all mine" doc:"All nodes, or those that run your jobs. With auto it is all for root, for Slurm's operators and administrators, and with drain.sudo."`
		SSHOptions   []string      `yaml:"ssh_options" secret:"ssh-option" doc:"Options for the login node's ssh, each as after -o." example:"[ConnectTimeout=5]"`
		Concurrency  int           `yaml:"concurrency" doc:"Visits at a time. They share one or two SSH sessions."`
		Rate         int           `yaml:"rate" doc:"Visits begun each second, which sets the load on the login node."`
		Timeout      time.Duration `yaml:"timeout" doc:"For one call of nvidia-smi, amd-smi or the agent; at least 1s."`
		MountTimeout time.Duration `yaml:"mount_timeout" doc:"How long a file system may keep silent before it counts as stalled; at least 1s."`
	} `yaml:"nodes" doc:"How the compute nodes are reached." see:"start/slurm.md#the-sweep"`
	Agent struct {
		Use     bool   `yaml:"use" doc:"Use it on a node that has it."`
		Path    string `yaml:"path" doc:"Where the nodes find it, if not on the PATH, as on a shared file system." example:"/shared/bin/gpuctl-agent"`
		Streams int    `yaml:"streams" least:"0" doc:"The most nodes to follow live. Each holds an SSH session."`
	} `yaml:"agent" doc:"The optional agent on the nodes." see:"start/agent.md"`
	Poll struct {
		Scheduler  time.Duration `yaml:"scheduler" doc:"Nodes and jobs."`
		Accounting time.Duration `yaml:"accounting" doc:"Past jobs."`
		Nodes      time.Duration `yaml:"nodes" doc:"The least time between visits to a node."`
		Focus      time.Duration `yaml:"focus" doc:"The same, for a node on screen and the open job's log."`
		Prometheus time.Duration `yaml:"prometheus" doc:"Prometheus."`
		Logs       time.Duration `yaml:"logs" doc:"Your own jobs' logs."`
		Minimum    time.Duration `yaml:"minimum" doc:"A floor under all of these, and under the refresh key. Nobody can lower the site's, nor go under 1s."`
	} `yaml:"poll" doc:"The pauses between polls. Each counts from the end of one, and grows up to four times while a source fails."`

	Drain struct {
		Sudo    bool   `yaml:"sudo" doc:"Run scontrol update, reboot and requeue, and scancel, through sudo -n."`
		Journal string `yaml:"journal" doc:"The journal's file, if not $XDG_STATE_HOME/gpuctl/journal.jsonl." example:"/var/lib/gpuctl/journal.jsonl" see:"operate/draining.md#the-journal"`
	} `yaml:"drain" doc:"Changing the cluster." see:"operate/draining.md"`
	Auto    Auto `yaml:"auto" doc:"What gpuctl serve --act may do by itself." see:"operate/autopilot.md"`
	History struct {
		Path string        `yaml:"path" doc:"The history's file, or a folder that gets one file for each cluster, if not $XDG_STATE_HOME/gpuctl." example:"/scratch/ana/gpuctl/"`
		Keep time.Duration `yaml:"keep" doc:"How long it keeps what has happened. With 0 there is no history."`
	} `yaml:"history" doc:"What gpuctl remembers between runs." see:"operate/history.md"`
	Notify  Notify `yaml:"notify" doc:"Where gpuctl serve sends findings. The URLs are secrets." see:"operate/notifications.md"`
	Goodput struct {
		CheckpointInterval time.Duration `yaml:"checkpoint_interval" doc:"The time between its checkpoints."`
		RestartTime        time.Duration `yaml:"restart_time" doc:"How long a restart takes."`
		SaveTime           time.Duration `yaml:"save_time" doc:"How long a checkpoint takes, for advice on their interval."`
		InferLinks         bool          `yaml:"infer_links" doc:"Take a resubmitted job for a restart."`
	} `yaml:"goodput" doc:"What is assumed of a job whose log is not read." see:"operate/goodput.md"`
	Logs struct {
		Formats map[string]string `yaml:"formats" doc:"Your own formats of step line, by name." example:"my-trainer: 'it (?P<step>\\d+) took (?P<milliseconds>\\d+) ms'" see:"jobs/logs.md#your-own-format"`
		Paths   string            `yaml:"paths" doc:"The file that remembers where jobs wrote, if not $XDG_STATE_HOME/gpuctl/log-paths.jsonl." example:"~/gpuctl-log-paths.jsonl" see:"jobs/jobs.md#the-log"`
	} `yaml:"logs" doc:"Training logs." see:"jobs/logs.md"`
	MFU struct {
		GPUModels map[string]string `yaml:"gpu_models" doc:"The model behind each of Slurm's GPU types, where nodes cannot be read." example:"h100: h100-sxm"`
	} `yaml:"mfu" doc:"Model FLOPs utilisation." see:"jobs/mfu.md"`
	Usage struct {
		Prices   map[string]float64 `yaml:"prices" doc:"The price of a GPU-hour, by model." example:"h100: 2.40"`
		Currency string             `yaml:"currency" doc:"The word that follows a cost." example:"EUR"`
	} `yaml:"usage" doc:"Showback." see:"operate/goodput.md#usage"`
	Score struct {
		Attest     string        `yaml:"attest" flag:"attest" doc:"The file of attestations, with the profile." example:"~/attest.yaml"`
		Evidence   string        `yaml:"evidence" flag:"evidence" doc:"The folder of benchmarks' results." example:"~/evidence"`
		Floors     string        `yaml:"floors" doc:"A site's own version floors. Those built in are printed by gpuctl score --print-floors." example:"/etc/gpuctl/floors.tsv" see:"reference/probes.md"`
		ProbeEvery time.Duration `yaml:"probe_every" doc:"How long a probe's answer serves before it is asked again; at least 1m."`
	} `yaml:"score" doc:"The ClusterMAX scorecard." see:"operate/scorecard.md"`
	Grafana struct {
		URL       string `yaml:"url" secret:"url" doc:"Where it is. It is reached as Prometheus is, and with the same prometheus.ca_file." example:"http://grafana:3000"`
		TokenFile string `yaml:"token_file" doc:"A file with a viewer's token." example:"~/.config/gpuctl/grafana.token"`
	} `yaml:"grafana" doc:"Grafana, for the scorecard's criterion on dashboards."`
	Queue struct {
		Target time.Duration `yaml:"target" doc:"The wait that jobs should stay within. The queue then shows the share that did." example:"30m"`
	} `yaml:"queue" doc:"The queue." see:"operate/queue.md"`
	Check struct {
		Ignore []string `yaml:"ignore" doc:"Signals that the site accepts it cannot read: kernel-log, gpu-memory or port-state." example:"[kernel-log]"`
	} `yaml:"check" doc:"gpuctl status --check, and the alert on unread signals." see:"operate/reports.md#monitoring"`
	Findings scoring.Thresholds `yaml:"findings" doc:"The thresholds of the rules." see:"operate/findings.md"`

	origins map[string]Origin // by key, for the settings that are not at their default
}

// A Command is a user-defined command in the cockpit.
type Command struct {
	Run   string `yaml:"run" required:"yes" secret:"all"`
	Key   string `yaml:"key"`
	Help  string `yaml:"help"`
	Needs string `yaml:"needs" choices:"node nodes job"`
	Safe  bool   `yaml:"safe"`
}

// Default returns the settings that apply where no file says otherwise.
func Default() *Config {
	c := &Config{Mouse: true, Bell: true, Theme: "auto", Colors: "auto", ASCII: "auto"}
	c.SSH.Client, c.Nodes.Via, c.Nodes.Visit, c.Prometheus.Via = "auto", "auto", "auto", "auto"
	// These read 512 nodes in two minutes, if a visit takes up to four seconds.
	c.Nodes.Rate, c.Nodes.Concurrency, c.Nodes.Timeout = 6, 48, 15*time.Second
	c.Nodes.MountTimeout = 5 * time.Second
	c.Slurm.GPUNumbering = "auto"
	c.Agent.Use, c.Agent.Streams = true, 2
	c.Poll.Scheduler, c.Poll.Accounting, c.Poll.Prometheus = 30*time.Second, time.Minute, 15*time.Second
	c.Poll.Nodes, c.Poll.Focus, c.Poll.Logs, c.Poll.Minimum = 10*time.Second, 5*time.Second, 15*time.Second, time.Second
	c.Score.ProbeEvery = time.Hour
	c.Auto.MaxPercent = 2
	c.History.Keep = 400 * 24 * time.Hour

	s := scoring.DefaultSettings()
	c.Goodput.CheckpointInterval, c.Goodput.RestartTime, c.Goodput.InferLinks = s.CheckpointInterval, s.RestartTime, s.InferLinks
	c.Goodput.SaveTime = s.SaveTime
	c.Findings = s.Thresholds
	return c
}
