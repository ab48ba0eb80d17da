package config

import (
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/config/yamlfile"
	"gpuctl/test/expect"
)

func TestALaterTestReplacesOneOfTheSameName(t *testing.T) {
	c := &Config{Tests: []yamlfile.Entry[Test]{{Key: "hpl", Value: Test{Run: "site"}}, {Key: "hpl", Value: Test{Run: "mine", Timeout: time.Minute}}}}
	expect.OK(t, c.checkTests())
	expect.Equal(t, c.SiteTests(), []cluster.SiteTest{{Name: "hpl", Command: "mine", Timeout: time.Minute}})
}

func TestATestNeedsAPlainNameOfItsOwn(t *testing.T) {
	for name, want := range map[string]string{"dcgmi": "choose another", "it's %s": "letters, digits", "": "letters, digits"} {
		c := &Config{Tests: []yamlfile.Entry[Test]{{Key: name}}}
		expect.Fails(t, c.checkTests(), want)
	}
}
