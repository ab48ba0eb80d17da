package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpuctl/internal/yamlfile"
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

// NamesPlace reports whether the settings say where a cluster is. If not, it is this machine.
func (c *Config) NamesPlace() bool {
	return !c.IsSlurm() || c.SSH.Host != "" || c.SlurmREST.URL != "" || c.Prometheus.URL != "" || c.Slurm.Cluster != ""
}

// IsSlurm reports whether the settings name no other scheduler.
func (c *Config) IsSlurm() bool {
	return c.Hosts == "" && c.OpenStack.Cloud == "" && c.Kubernetes.Config == "" && c.Kubernetes.Context == ""
}

// NoSuchCluster is the error for a name that is not under clusters.
func (c *Config) NoSuchCluster(name string) error {
	if len(c.Clusters) == 0 {
		return fmt.Errorf("the config has no cluster %q, and nothing under clusters", name)
	}
	return fmt.Errorf("the config has no cluster %q; choose from %s", name, strings.Join(c.ClusterNames(), ", "))
}

// checkClusters finds a mistake in any of them, whichever is in use.
func (c *Config) checkClusters() error {
	var mistakes []error
	for _, entry := range c.Clusters {
		if entry.Key == "" || strings.ContainsAny(entry.Key, " \t,") {
			mistakes = append(mistakes, fmt.Errorf("clusters in the config, line %d: a cluster's name is one word, not %q", entry.Line, entry.Key))
		}
		mistakes = append(mistakes, Default().lay(entry))
	}
	if c.Cluster != "" && !slices.Contains(c.ClusterNames(), c.Cluster) {
		mistakes = append(mistakes, fmt.Errorf("cluster: %w", c.NoSuchCluster(c.Cluster)))
	}
	return errors.Join(mistakes...)
}

// become takes on a named cluster's settings. The user's entry replaces the site's.
func (c *Config) become(name string) error {
	// What describes one cluster is never inherited, or another's readings would show, and a drain go astray.
	blank := Default()
	c.SSH.Host, c.Hosts, c.Racks, c.Score.Attest, c.Score.Evidence = "", "", nil, "", ""
	c.Slurm, c.SlurmREST, c.Kubernetes, c.OpenStack = blank.Slurm, blank.SlurmREST, blank.Kubernetes, blank.OpenStack
	c.Prometheus, c.Grafana = blank.Prometheus, blank.Grafana

	for _, entry := range slices.Backward(c.Clusters) {
		if entry.Key == name {
			c.Cluster = name
			return c.lay(entry)
		}
	}
	return c.NoSuchCluster(name)
}

func (c *Config) lay(entry yamlfile.Entry[yamlfile.Layer]) error {
	return entry.Value.Over(c, "clusters."+entry.Key, "cluster", "clusters", "theme", "colors", "ascii", "mouse", "keys", "commands")
}
