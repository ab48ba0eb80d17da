package tui

import (
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func TestStoresAndManagedClustersAreUnderTheNodes(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		expect.Equal(t, strings.Contains(c.press("2").screen(), "Storage"), false)

		from := &cluster.Origin{Source: "volumes", At: time.Now(), TTL: time.Minute}
		c.observe(cluster.Update{Services: cluster.Services{
			Stores: map[string][]cluster.Store{"volumes": {{Name: "flash", Kind: "block", UsedBytes: from.Read(3e12), SizeBytes: from.Read(4e12)}}},
			Managed: &cluster.Managed{Origin: from, Clusters: []cluster.ManagedCluster{
				{ID: "1", Name: "serve", State: "ready", Health: "healthy"},
				{ID: "2", Name: "tune", State: "ready", Health: "unhealthy", Reason: "api: timed out"},
			}},
		}})
		c.observe(cluster.Update{Services: cluster.Services{
			Stores: map[string][]cluster.Store{"buckets": {{Name: "vision", Kind: "object", Quota: true, UsedBytes: from.Read(2e9)}}},
		}})
		c.sees("flash block volumes capacity 75% 3.0 TB 1.0 TB 4.0 TB", "vision object buckets quota – 2.0 GB – –", " file ", "api: timed out")
		expect.Equal(t, strings.Index(c.screen(), "tune") < strings.Index(c.screen(), "serve"), true)
		c.resize(80, 24).sees("gpu0001", "flash", "tune")
	})
}

func TestAServiceThatIsAbsentIsNotAFault(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.observe(cluster.Update{Status: &cluster.SourceStatus{Name: "magnum", State: cluster.SourceAbsent, Error: "the cloud has no Magnum"}})
		c.press("9").sees("Sources that this cluster lacks", "magnum: the cloud has no Magnum")
		expect.Equal(t, strings.Contains(c.screen(), "What is wrong"), false)
	})
}
