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
)

// SiteFile is where a site keeps the settings of all its users.
const SiteFile = "/etc/gpuctl/config.yaml"

// UserFile returns the user's file: the one that is named, or else its usual place. It is "" for a user without a home.
func UserFile(named string) string {
	return cmp.Or(named, userFile("XDG_CONFIG_HOME", ".config", "config.yaml"))
}

// Load reads the site's file and then the user's. Only a file that was named has to exist.
func Load(siteFile, named string) (*Config, error) { return LoadCluster(siteFile, named, "") }

// LoadCluster is [Load] for one of the clusters that the files name, or with "" for none.
func LoadCluster(siteFile, named, name string) (*Config, error) {
	c := Default()
	if err := c.readFile(siteFile, FromSite); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	siteMinimum, siteLine := c.Poll.Minimum, c.origins["poll.minimum"]
	if err := c.readFile(UserFile(named), FromUser); err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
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
	c.raise(siteMinimum, siteLine, "poll.minimum")
	c.raise(time.Second, Origin{}, "poll.minimum", "nodes.timeout", "nodes.mount_timeout")
	c.raise(time.Minute, Origin{}, "score.probe_every")
	c.raise(c.Poll.Minimum, c.origins["poll.minimum"], "poll.scheduler", "poll.accounting", "poll.nodes", "poll.focus", "poll.prometheus", "poll.logs")
	c.placeFiles()
	_, formatsErr := c.LogFormats()
	_, racksErr := c.rackOfNodes()
	return c, errors.Join(formatsErr, racksErr)
}

func (c *Config) readFile(path string, from Giver) error {
	file, err := yamlfile.Open(path)
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return fmt.Errorf("read the config: %w", err)
	} else if err != nil {
		return err
	}
	c.noteLines(from, path, file.Lines())
	return file.Over(c)
}

// raise lifts those of some times that are under a minimum, which was set at a place if it is not gpuctl's own.
func (c *Config) raise(minimum time.Duration, at Origin, keys ...string) {
	for _, key := range keys {
		if value := c.field(key); value.Int() < int64(minimum) {
			value.SetInt(int64(minimum))
			c.note(key, Origin{FromMinimum, at.Place, at.Line})
		}
	}
}

func (c *Config) placeFiles() {
	for _, path := range []*string{
		&c.SSH.Config, &c.Prometheus.BearerTokenFile, &c.Prometheus.PasswordFile, &c.Prometheus.CAFile, &c.Prometheus.CertFile, &c.Prometheus.KeyFile,
		&c.Score.Attest, &c.Score.Evidence, &c.Score.Floors, &c.Grafana.TokenFile,
	} {
		*path = expandHome(*path)
	}
	c.Drain.Journal = cmp.Or(expandHome(c.Drain.Journal), userFile("XDG_STATE_HOME", ".local/state", "journal.jsonl"))
	c.Logs.Paths = cmp.Or(expandHome(c.Logs.Paths), userFile("XDG_STATE_HOME", ".local/state", "log-paths.jsonl"))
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
