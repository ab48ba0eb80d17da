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
		Client  string        `yaml:"client" choices:"auto openssh native" doc:"The SSH client. openssh runs ssh and shares its connection. native uses gpuctl's built-in client. auto picks openssh if it is installed, except on Windows."`
		Persist time.Duration `yaml:"persist" doc:"How long the login stays open after gpuctl exits, so that the next run needs no second factor. It works only with openssh." example:"10m"`
	} `yaml:"ssh" doc:"The login node." see:"start/slurm.md#ssh"`
	Prometheus struct {
		URL       string            `yaml:"url" flag:"prometheus" secret:"url" doc:"The URL of Prometheus." example:"http://prometheus:9090"`
		Via       string            `yaml:"via" choices:"auto direct ssh" doc:"How to reach Prometheus: directly, or through the SSH connection. auto uses the first that connects."`
		NodeLabel string            `yaml:"node_label" doc:"The label that names a node. By default gpuctl tries Hostname, hostname, node and instance, in that order." example:"host"`
		Selector  string            `yaml:"selector" doc:"Label matchers that pick one cluster among many." example:"cluster=\"atlas\""`
		Aliases   map[string]string `yaml:"aliases" doc:"Maps your site's series names to the standard names." example:"our_temp: DCGM_FI_DEV_GPU_TEMP"`

		BearerTokenFile string            `yaml:"bearer_token_file" doc:"A file with the token. It is read for each request, so it can be renewed." example:"~/.config/gpuctl/prometheus.token"`
		Username        string            `yaml:"username" doc:"The user name for basic authentication." example:"ana"`
		PasswordFile    string            `yaml:"password_file" doc:"A file with the password for basic authentication." example:"~/.config/gpuctl/prometheus.password"`
		CAFile          string            `yaml:"ca_file" doc:"The certificate of a private CA." example:"/etc/gpuctl/ca.pem"`
		CertFile        string            `yaml:"cert_file" doc:"A client certificate." example:"~/.config/gpuctl/client.pem"`
		KeyFile         string            `yaml:"key_file" doc:"Its key." example:"~/.config/gpuctl/client.key"`
		Headers         map[string]string `yaml:"headers" secret:"all" doc:"Extra HTTP headers, for example to select a tenant." example:"X-Scope-OrgID: atlas"`
	} `yaml:"prometheus" doc:"A Prometheus that has the exporters' series." see:"start/prometheus.md"`

	Hosts    string `yaml:"hosts" flag:"hosts" doc:"Nodes to watch without a scheduler, as a hostlist." example:"gpu[01-08]"`
	Server   string `yaml:"server" flag:"server" doc:"The socket of the team's server on the login node. The default is /run/gpuctl/gpuctl.sock. With none, gpuctl always polls the cluster itself." example:"none" see:"operate/team.md"`
	ReadOnly bool   `yaml:"read_only" flag:"read-only" doc:"Refuse every change to the cluster."`
	Theme    string `yaml:"theme" flag:"theme" doc:"Colours: dark, light, colorblind, contrast, a theme of your own, or auto to follow the terminal." see:"reference/themes.md"`
	Colors   string `yaml:"colors" choices:"auto none 16 256 truecolor" flag:"colors" doc:"How many colours the terminal has."`
	ASCII    string `yaml:"ascii" choices:"auto yes no" flag:"ascii" doc:"Draw with ASCII characters only. auto does this if the locale is set and is not UTF-8."`
	Bell     bool   `yaml:"bell" doc:"Whether a new critical finding rings the bell and sends a desktop notification."`
	Mouse    bool   `yaml:"mouse" doc:"Whether the cockpit responds to mouse clicks and the wheel."`

	Cluster  string                           `yaml:"cluster" flag:"cluster" doc:"The default cluster, from those listed under clusters."`
	Clusters []yamlfile.Entry[yamlfile.Layer] `yaml:"clusters" doc:"Several clusters, each with its own settings under its name." example:"atlas: {ssh: {host: login.atlas}}" see:"start/clusters.md"`

	Keys     map[string]string         `yaml:"keys" doc:"Your own key bindings for the cockpit's actions." example:"drain-now: ctrl+d" see:"operate/cockpit.md#other-keys"`
	Commands []yamlfile.Entry[Command] `yaml:"commands" doc:"Your own commands in the cockpit." example:"state: {run: 'sinfo -n $NODE', key: ctrl+p, needs: node, safe: true}" see:"operate/cockpit.md#shells-and-your-own-commands"`
	Racks    map[string]string         `yaml:"racks" doc:"The hostlist of each rack, for the map." example:"a1: gpu[01-04]" see:"operate/cockpit.md#the-fleet-map"`

	Tests []yamlfile.Entry[Test] `yaml:"tests" doc:"Your site's own node tests, for gpuctl test and for repairs." example:"hpl: {run: /opt/site/hpl-check, timeout: 5m}" see:"operate/node-tests.md#a-sites-own-tests"`

	Slurm struct {
		BinDir       string `yaml:"bin_dir" doc:"The folder that has scontrol, if it is not on a login shell's PATH." example:"/opt/slurm/bin"`
		Conf         string `yaml:"conf" doc:"The value of SLURM_CONF." example:"/etc/slurm/slurm.conf"`
		Cluster      string `yaml:"cluster" doc:"The Slurm cluster to read, as with -M. The default is the login node's own." example:"boreas" see:"start/slurm.md#other-clusters-and-federations"`
		GPUNumbering string `yaml:"gpu_numbering" choices:"auto index minor" doc:"What Slurm's GPU numbers mean. Use index with AutoDetect=nvml, and minor otherwise. auto detects it."`
	} `yaml:"slurm" doc:"Slurm, through its commands." see:"start/slurm.md#slurm"`
	SlurmREST  SlurmREST  `yaml:"slurmrestd" doc:"Slurm, through its REST API. Set at most one of token_env, token_file and token_command." see:"start/slurmrestd.md"`
	Kubernetes Kubernetes `yaml:"kubernetes" doc:"Kubernetes. Set config or context to turn it on." see:"start/kubernetes.md"`
	OpenStack  OpenStack  `yaml:"openstack" doc:"OpenStack. Set cloud to turn it on." see:"start/openstack.md"`

	Nodes struct {
		Via          string        `yaml:"via" choices:"auto login direct srun none" doc:"How to reach the nodes. login uses the login node's ssh. direct tunnels to each node with your keys. auto tries login, then direct. srun starts a step in each job of yours that you open. none turns node visits off." see:"jobs/jobs.md#where-nodes-refuse-ssh"`
		Visit        string        `yaml:"visit" choices:"auto all mine" doc:"Which nodes to read: all, or those that run your jobs. auto reads all if you are root, a Slurm operator or administrator, or have drain.sudo."`
		SSHOptions   []string      `yaml:"ssh_options" secret:"ssh-option" doc:"Options for the login node's ssh, written as you would after -o." example:"[ConnectTimeout=5]"`
		Concurrency  int           `yaml:"concurrency" doc:"How many nodes are read at once. They share one or two SSH sessions."`
		Rate         int           `yaml:"rate" doc:"How many node visits start each second. This sets the load on the login node."`
		Timeout      time.Duration `yaml:"timeout" doc:"The timeout for one call of nvidia-smi, amd-smi or the agent; at least 1s."`
		MountTimeout time.Duration `yaml:"mount_timeout" doc:"How long a file system may take to answer before it counts as stalled; at least 1s."`
	} `yaml:"nodes" doc:"How the compute nodes are reached." see:"start/slurm.md#the-sweep"`
	Agent struct {
		Use     bool   `yaml:"use" doc:"Use the agent on nodes that have it installed."`
		Path    string `yaml:"path" doc:"The agent's path on the nodes, if it is not on their PATH. It can be on a shared file system." example:"/shared/bin/gpuctl-agent"`
		Streams int    `yaml:"streams" least:"0" doc:"How many nodes can be followed live at once. Each uses an SSH session."`
	} `yaml:"agent" doc:"The optional agent on the nodes." see:"start/agent.md"`
	Poll struct {
		Scheduler  time.Duration `yaml:"scheduler" doc:"The time between polls of nodes and jobs."`
		Accounting time.Duration `yaml:"accounting" doc:"Past jobs."`
		Nodes      time.Duration `yaml:"nodes" doc:"The shortest time between visits to a node."`
		Focus      time.Duration `yaml:"focus" doc:"The time between polls of a node on screen, and of the open job's log."`
		Prometheus time.Duration `yaml:"prometheus" doc:"Prometheus."`
		Logs       time.Duration `yaml:"logs" doc:"The time between reads of your own jobs' logs."`
		Minimum    time.Duration `yaml:"minimum" doc:"The minimum for all of these and for the refresh key; at least 1s. Users cannot lower the site's minimum."`
	} `yaml:"poll" doc:"The time between polls, counted from the end of the last poll. It grows up to four times longer while a source fails."`

	Drain struct {
		Sudo    bool   `yaml:"sudo" doc:"Run scontrol update, reboot and requeue, and scancel, through sudo -n."`
		Journal string `yaml:"journal" doc:"The journal's file. The default is $XDG_STATE_HOME/gpuctl/journal.jsonl." example:"/var/lib/gpuctl/journal.jsonl" see:"operate/draining.md#the-journal"`
	} `yaml:"drain" doc:"Changing the cluster." see:"operate/draining.md"`
	Auto    Auto `yaml:"auto" doc:"What gpuctl serve --act may do by itself." see:"operate/autopilot.md"`
	History struct {
		Path string        `yaml:"path" doc:"The history's file, or a folder that gets one file for each cluster. The default is $XDG_STATE_HOME/gpuctl." example:"/scratch/ana/gpuctl/"`
		Keep time.Duration `yaml:"keep" doc:"How long the history is kept. 0 turns the history off."`
	} `yaml:"history" doc:"What gpuctl remembers between runs." see:"operate/history.md"`
	Notify  Notify `yaml:"notify" doc:"Where gpuctl serve sends findings. The URLs are secrets." see:"operate/notifications.md"`
	Goodput struct {
		CheckpointInterval time.Duration `yaml:"checkpoint_interval" doc:"The time between a job's checkpoints."`
		RestartTime        time.Duration `yaml:"restart_time" doc:"How long a restart takes."`
		SaveTime           time.Duration `yaml:"save_time" doc:"How long it takes to save a checkpoint. It is used for advice on the interval."`
		InferLinks         bool          `yaml:"infer_links" doc:"Count a resubmitted job as a restart."`
	} `yaml:"goodput" doc:"What gpuctl assumes about a job whose log it cannot read." see:"operate/goodput.md"`
	Logs struct {
		Formats map[string]string `yaml:"formats" doc:"Regular expressions for your own step lines, by name." example:"my-trainer: 'it (?P<step>\\d+) took (?P<milliseconds>\\d+) ms'" see:"jobs/logs.md#your-own-format"`
		Paths   string            `yaml:"paths" doc:"The file that stores the paths of jobs' logs. The default is $XDG_STATE_HOME/gpuctl/log-paths.jsonl." example:"~/gpuctl-log-paths.jsonl" see:"jobs/jobs.md#the-log"`
	} `yaml:"logs" doc:"Training logs." see:"jobs/logs.md"`
	MFU struct {
		GPUModels map[string]string `yaml:"gpu_models" doc:"Maps Slurm's GPU types to GPU models, for nodes that cannot be read." example:"h100: h100-sxm"`
	} `yaml:"mfu" doc:"Model FLOPs utilisation." see:"jobs/mfu.md"`
	Usage struct {
		Prices   map[string]float64 `yaml:"prices" doc:"The price of a GPU-hour, by model." example:"h100: 2.40"`
		Currency string             `yaml:"currency" doc:"The currency shown after a cost." example:"EUR"`
	} `yaml:"usage" doc:"Showback." see:"operate/goodput.md#usage"`
	Score struct {
		Attest     string        `yaml:"attest" flag:"attest" doc:"The file of attestations, with the profile." example:"~/attest.yaml"`
		Evidence   string        `yaml:"evidence" flag:"evidence" doc:"The folder of benchmark results." example:"~/evidence"`
		Floors     string        `yaml:"floors" doc:"A file with your site's minimum versions. gpuctl score --print-floors prints the built-in ones." example:"/etc/gpuctl/floors.tsv" see:"reference/probes.md"`
		ProbeEvery time.Duration `yaml:"probe_every" doc:"How long a probe's result is used before the probe runs again; at least 1m."`
	} `yaml:"score" doc:"The ClusterMAX scorecard." see:"operate/scorecard.md"`
	Grafana struct {
		URL       string `yaml:"url" secret:"url" doc:"The URL of Grafana. gpuctl reaches it in the same way as Prometheus, and uses prometheus.ca_file." example:"http://grafana:3000"`
		TokenFile string `yaml:"token_file" doc:"A file with a viewer's token." example:"~/.config/gpuctl/grafana.token"`
	} `yaml:"grafana" doc:"Grafana, for the scorecard's criterion on dashboards."`
	Queue struct {
		Target time.Duration `yaml:"target" doc:"The longest that a job should wait. The queue then shows the share of jobs that started in time." example:"30m"`
	} `yaml:"queue" doc:"The queue." see:"operate/queue.md"`
	Check struct {
		Ignore []string `yaml:"ignore" doc:"Signals that raise no alarm when they cannot be read: kernel-log, gpu-memory or port-state." example:"[kernel-log]"`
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
