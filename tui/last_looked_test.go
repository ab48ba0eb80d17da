package tui

import (
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

// lastLooked gives the cockpit a history in which the user last looked some time ago.
func (c *cockpit) lastLooked(ago time.Duration, past *cluster.Past) *cockpit {
	c.model.opts.LastLooked = func() time.Time { return time.Now().Add(-ago) }
	return c.observe(cluster.Update{Past: past})
}

func TestTheOverviewSumsUpTheTimeSinceTheLastLook(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		ago := func(hours int) time.Time { return time.Now().Add(-time.Duration(hours) * time.Hour) }
		hot := func(node string, start, end time.Time) *cluster.FindingRecord {
			return &cluster.FindingRecord{
				ID: "gpu-hot/" + node, Rule: "gpu-hot", Subject: node, Nodes: []string{node}, Summary: "GPU 3 is hot",
				Start: start, DetectedAt: start, LastSeen: end, End: end,
			}
		}
		drain := func(user, node string) cluster.JournalRecord {
			return cluster.JournalRecord{Time: ago(2), Cluster: "demo", User: user, Action: cluster.Drain, Node: node, Effect: cluster.Done}
		}
		records := []cluster.JournalRecord{drain("bo", "gpu0003"), drain("bo", "gpu0004"), drain("you", "gpu0005")}
		c.observe(cluster.Update{Journal: &cluster.Journal{Records: records, Version: 100}})
		c.resize(80, 24).lastLooked(8*time.Hour, &cluster.Past{
			Findings: []*cluster.FindingRecord{hot("gpu0020", ago(12), ago(11)), hot("gpu0021", ago(7), ago(6))},
			Outages:  []cluster.OutageRecord{{Outage: cluster.Outage{Node: "gpu0003", Start: ago(2), End: ago(1), Reason: "fan"}}},
			Watched:  []cluster.Span{{From: ago(20), To: ago(5)}, {From: ago(3), To: ago(0)}},
		})
		c.sees("Since you last looked, 8h ago: 3 findings began (1 critical); 1 finding ended; 2 nodes went out of service; 1 node came back;",
			"1 action by bo; not watched for 2h.", "> ✖ critical "+faulty, "▲ warning")

		c.resize(120, 40).press("L").sees("Overview › Since you last looked", "gpu0021 ended: GPU 3 is hot", "not watching for 2h")
		expect.Equal(t, strings.Contains(c.screen(), "gpu0020"), false)
		expect.Equal(t, strings.Contains(c.press("esc").screen(), "last looked"), false)
	})
}

func TestEscDismissesTheSummaryAndItsListStays(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("L").sees("no earlier visit")
		c.lastLooked(30*24*time.Hour, new(cluster.Past)).sees("30d ago (only the last 7d)", "not watched for 6d23h")
		c.press("2 esc 1").sees("last looked")
		expect.Equal(t, strings.Contains(c.press("esc").screen(), "last looked"), false)
		c.lastLooked(0, new(cluster.Past)).press("L").sees("Since you last looked, 30d ago")
	})
}

func TestTheSummaryIsNotCalmBeforeAnythingIsRead(t *testing.T) {
	story(t, setup{noData: true}, func(c *cockpit) {
		c.lastLooked(time.Minute, new(cluster.Past)).sees("ago: no GPU has a current reading")
	})
}
