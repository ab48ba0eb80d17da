package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpuctl/internal/config/yamlfile"
)

// ClusterNames returns the names under clusters, in the order of the files.
func (c *Config) ClusterNames() (names []string) {
	for _, entry := range c.Clusters {
		if !slices.Contains(names, entry.Key) {
			names = append(names, entry.Key)
		}
	}
	return names
}

// HasLocation reports whether the settings say where the cluster is. If they do not, the cluster is this machine.
func (c *Config) HasLocation() bool {
	return !c.IsSlurm() || c.SSH.Host != "" || c.SlurmREST.URL != "" || c.Prometheus.URL != "" || c.Slurm.Cluster != ""
}

// IsSlurm reports whether the scheduler is Slurm, which is so unless the settings name another.
func (c *Config) IsSlurm() bool {
	return c.Hosts == "" && c.OpenStack.Cloud == "" && c.Kubernetes.Config == "" && c.Kubernetes.Context == ""
}

// NoSuchCluster returns the error for a name that is not under clusters.
func (c *Config) NoSuchCluster(name string) error {
	if len(c.Clusters) == 0 {
		return fmt.Errorf("the config has no cluster %q; its clusters section is empty", name)
	}
	return fmt.Errorf("the config has no cluster %q; choose from %s", name, strings.Join(c.ClusterNames(), ", "))
}

// checkClusters validates every cluster's section, not only the one in use.
func (c *Config) checkClusters() error {
	var errs []error
	for _, entry := range c.Clusters {
		if entry.Key == "" || strings.ContainsAny(entry.Key, " \t,") {
			errs = append(errs, fmt.Errorf("clusters in the config, line %d: a cluster's name must be one word, not %q", entry.Line, entry.Key))
		}
		errs = append(errs, Default().applyCluster(entry))
	}
	if c.Cluster != "" && !slices.Contains(c.ClusterNames(), c.Cluster) {
		errs = append(errs, fmt.Errorf("cluster: %w", c.NoSuchCluster(c.Cluster)))
	}
	return errors.Join(errs...)
}

var (
	// perClusterKeys describe one cluster. A named cluster never inherits them, because it would then show another cluster's
	// readings and could drain the wrong nodes.
	perClusterKeys = []string{
		"ssh.host", "hosts", "racks", "score.attest", "score.evidence",
		"slurm", "slurmrestd", "kubernetes", "openstack", "prometheus", "grafana",
	}
	// cockpitKeys set the cockpit's appearance and controls, which are the same for every cluster.
	cockpitKeys = []string{"theme", "colors", "ascii", "mouse", "bell", "keys", "commands"}
)

// selectCluster applies a named cluster's settings. The user's entry replaces the site's.
func (c *Config) selectCluster(name string) error {
	c.copyKeys(Default(), perClusterKeys)
	for _, entry := range slices.Backward(c.Clusters) {
		if entry.Key == name {
			if c.Cluster != name {
				c.Set("cluster", name, Origin{})
			}
			return c.applyCluster(entry)
		}
	}
	return c.NoSuchCluster(name)
}

func (c *Config) applyCluster(entry yamlfile.Entry[yamlfile.Layer]) error {
	c.setOrigins(FromCluster, entry.Value.Path(), entry.Value.Lines())
	return entry.Value.Apply(c, "clusters."+entry.Key, append([]string{"cluster", "clusters"}, cockpitKeys...)...)
}

// CockpitOnly returns the default settings with this config's appearance and controls.
func (c *Config) CockpitOnly() *Config {
	only := Default()
	only.copyKeys(c, cockpitKeys)
	return only
}
