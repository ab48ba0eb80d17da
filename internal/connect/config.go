package connect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpuctl/internal/config"
)

// Flags holds the global flags that the user set, by name without the dashes.
type Flags map[string]Flag

// A Flag is the value of one global flag.
type Flag struct {
	Value    string
	Variable string // the environment variable that set it, or "" if it was on the command line
}

// AddressFlags returns the names of the flags that say where a live cluster is.
func AddressFlags() []string {
	return []string{"ssh", "hosts", "prometheus", "kubeconfig", "kube-context", "os-cloud"}
}

// OnCommandLine returns the first of the named flags that was on the command line, or "" if none was.
func (f Flags) OnCommandLine(names ...string) string {
	for _, name := range names {
		if flag, ok := f[name]; ok && flag.Variable == "" {
			return name
		}
	}
	return ""
}

// Has reports whether the command line or a variable set the flag.
func (f Flags) Has(name string) bool {
	_, ok := f[name]
	return ok
}

func (f Flags) origin(name string) config.Origin {
	if variable := f[name].Variable; variable != "" {
		return config.Origin{Kind: config.FromVariable, Place: variable}
	}
	return config.Origin{Kind: config.FromFlag, Place: "--" + name}
}

// apply overrides cfg with the flags that hold for every cluster, and with the extra flags named.
func (f Flags) apply(cfg *config.Config, extra ...string) error {
	names := append([]string{"ssh-config", "server", "read-only", "theme", "colors", "ascii"}, extra...)
	for _, setting := range config.Settings() {
		if !slices.Contains(names, setting.Flag) || !f.Has(setting.Flag) {
			continue
		}
		value := f[setting.Flag].Value
		if setting.Flag == "ascii" {
			value = map[string]string{"true": "yes", "false": "no"}[value]
		}
		cfg.Set(setting.Key, value, f.origin(setting.Flag))
	}
	if err := config.CheckThemeName(cfg.Theme); err != nil {
		return fmt.Errorf("theme in the config: %w", err)
	}
	return nil
}

// Config loads the config files and overrides them with the flags.
// If the chosen cluster is one that the files list, the result's Cluster is its name. Otherwise Cluster is empty.
func (cn *Connector) Config() (*config.Config, error) {
	if cn.Demo != nil {
		return cn.demoConfig()
	}
	cfg, err := config.Load(config.SiteFile, cn.Flags["config"].Value)
	if err != nil {
		return nil, err
	}
	listed, name := cfg.ClusterNames(), cn.chosenName(cfg)
	if slices.Contains(listed, name) {
		if flag := cn.Flags.OnCommandLine(AddressFlags()...); flag != "" {
			return nil, Usagef("the config already says where the cluster %s is, so --%s conflicts with it; leave out --cluster or --%[2]s", name, flag)
		}
		flags := []string{"attest", "evidence"}
		if cn.Flags["cluster"].Value != "" {
			flags = append(flags, "cluster")
		}
		return cn.clusterConfig(name, flags...)
	}
	if err := cn.Flags.apply(cfg, append(AddressFlags(), "attest", "evidence")...); err != nil {
		return nil, err
	}
	cfg.Set("cluster", "", config.Origin{})
	if name == "" {
		return cfg, nil
	}
	if !cfg.IsSlurm() || len(listed) > 0 && !cfg.HasLocation() {
		return nil, Usagef("--cluster: %w", cfg.NoSuchCluster(name))
	}
	cfg.Set("slurm.cluster", name, cn.Flags.origin("cluster")) // The name then works like Slurm's -M option.
	return cfg, nil
}

// chosenName returns the name that --cluster gives. Unless a flag gives an address, it falls back
// to the config's default cluster, and then to the only cluster that the config lists.
func (cn *Connector) chosenName(cfg *config.Config) string {
	name := cn.Flags["cluster"].Value
	if slices.ContainsFunc(AddressFlags(), cn.Flags.Has) {
		return name
	}
	name = cmp.Or(name, cfg.Cluster)
	if listed := cfg.ClusterNames(); name == "" && len(listed) == 1 && !cfg.HasLocation() {
		return listed[0]
	}
	return name
}

// clusterConfig returns the settings of a cluster that the files list.
func (cn *Connector) clusterConfig(name string, extraFlags ...string) (*config.Config, error) {
	cfg, err := config.LoadCluster(config.SiteFile, cn.Flags["config"].Value, name)
	if err != nil {
		return nil, err
	}
	return cfg, cn.Flags.apply(cfg, extraFlags...)
}

// demoConfig reads only the file that --config names, and takes only the cockpit's appearance and controls from it.
func (cn *Connector) demoConfig() (*config.Config, error) {
	cfg := config.Default()
	if path := cn.Flags["config"].Value; path != "" {
		loaded, err := config.Load("", path)
		if err != nil {
			return nil, err
		}
		cfg = loaded.CockpitOnly()
	}
	return cfg, cn.Flags.apply(cfg, "attest", "evidence")
}

// checkChosen returns an error if the config lists several clusters and nothing says which one to use.
func (cn *Connector) checkChosen(cfg *config.Config) error {
	if cn.Replay != "" || cfg.Cluster != "" || cfg.HasLocation() || len(cfg.Clusters) == 0 {
		return nil
	}
	return Usagef("choose a cluster with --cluster, or set cluster in the config: %s", strings.Join(cfg.ClusterNames(), ", "))
}
