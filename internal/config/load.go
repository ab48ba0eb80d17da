package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"gpuctl/internal/config/yamlfile"
)

// Load reads the site's file and then the user's. Only a file that the user named explicitly has to exist.
func Load(siteFile, named string) (*Config, error) { return LoadCluster(siteFile, named, "") }

// LoadCluster is like [Load], but also selects one of the clusters that the files define. An empty name selects none.
func LoadCluster(siteFile, named, name string) (*Config, error) {
	c := Default()
	if err := c.readDefault(siteFile, FromSite); err != nil {
		return nil, err
	}
	siteMinimum, siteLine := c.Poll.Minimum, c.origins["poll.minimum"]
	if err := c.readUserFile(named); err != nil {
		return nil, err
	}
	if err := c.checkClusters(); err != nil {
		return nil, err
	}
	if name != "" {
		if err := c.selectCluster(name); err != nil {
			return nil, err
		}
	}
	c.raise(siteMinimum, siteLine, "poll.minimum")
	c.raise(time.Second, Origin{}, "poll.minimum", "nodes.timeout", "nodes.mount_timeout")
	c.raise(time.Minute, Origin{}, "score.probe_every")
	c.raise(c.Poll.Minimum, c.origins["poll.minimum"], "poll.scheduler", "poll.accounting", "poll.nodes", "poll.focus", "poll.prometheus", "poll.logs")
	c.expandPaths()
	_, formatsErr := c.LogFormats()
	_, racksErr := c.rackOfNodes()
	return c, errors.Join(formatsErr, racksErr, c.checkIgnored(), c.checkTests(), c.Auto.check())
}

// readDefault reads an optional file, with the extension .yaml or .yml.
func (c *Config) readDefault(path string, from OriginKind) error {
	path, err := findYAML(path)
	if err != nil {
		return err
	}
	if err := c.readFile(path, from); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c *Config) readUserFile(named string) error {
	if named != "" {
		return c.readFile(named, FromUser)
	}
	return c.readDefault(defaultUserFile(), FromUser)
}

func (c *Config) readFile(path string, from OriginKind) error {
	file, err := yamlfile.Open(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return fmt.Errorf("read the config: %w", err)
	} else if err != nil {
		return err
	}
	c.setOrigins(from, path, file.Lines())
	return file.Apply(c)
}

// raise increases the durations of keys to a minimum. at says where the minimum was set, and is zero for a built-in one.
func (c *Config) raise(minimum time.Duration, at Origin, keys ...string) {
	for _, key := range keys {
		if value := c.field(key); value.Int() < int64(minimum) {
			value.SetInt(int64(minimum))
			c.setOrigin(key, Origin{FromMinimum, at.Place, at.Line})
		}
	}
}

func (c *Config) expandPaths() {
	for _, path := range []*string{
		&c.SSH.Config, &c.Prometheus.BearerTokenFile, &c.Prometheus.PasswordFile, &c.Prometheus.CAFile, &c.Prometheus.CertFile, &c.Prometheus.KeyFile,
		&c.Score.Attest, &c.Score.Evidence, &c.Score.Floors, &c.Grafana.TokenFile,
	} {
		*path = expandHome(*path)
	}
	c.Drain.Journal = cmp.Or(expandHome(c.Drain.Journal), userFile("XDG_STATE_HOME", ".local/state", "journal.jsonl"))
	c.History.Path = cmp.Or(expandHome(c.History.Path), StateDir())
	c.Logs.Paths = cmp.Or(expandHome(c.Logs.Paths), userFile("XDG_STATE_HOME", ".local/state", "log-paths.jsonl"))
}
