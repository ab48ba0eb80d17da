package config

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"gpuctl/cluster"
)

// A Test is a site's own test of a node.
type Test struct {
	Run     string        `yaml:"run" required:"yes" secret:"all"`
	Timeout time.Duration `yaml:"timeout"`
}

var testName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$`)

// SiteTests returns the site's own tests, in the order of the config. The user's entry replaces the site's.
func (c *Config) SiteTests() (tests []cluster.SiteTest) {
	for _, entry := range c.Tests {
		tests = slices.DeleteFunc(tests, func(t cluster.SiteTest) bool { return t.Name == entry.Key })
		tests = append(tests, cluster.SiteTest{Name: entry.Key, Command: entry.Value.Run, Timeout: entry.Value.Timeout})
	}
	return tests
}

func (c *Config) checkTests() error {
	taken := []string{
		cluster.HealthTest, cluster.DiagTest, cluster.NCCLTest, cluster.BurnTest, cluster.RailTest, cluster.PairTest,
		cluster.AllTests, cluster.InstalledOutput,
	}
	for _, entry := range c.Tests {
		switch {
		case !testName.MatchString(entry.Key):
			return fmt.Errorf("tests in the config, line %d: a name has at most 40 letters, digits, hyphens and underscores, not %q", entry.Line, entry.Key)
		case slices.Contains(taken, entry.Key):
			return fmt.Errorf("tests in the config, line %d: gpuctl uses the name %q itself; choose another", entry.Line, entry.Key)
		}
	}
	return nil
}
