package report_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

const week = 7 * 24 * time.Hour

func hoursAgo(hours int) time.Time { return clustertest.Noon().Add(-time.Duration(hours) * time.Hour) }

func weeklyHandover(nodes int, past *cluster.Past) *report.Handover {
	inventory := &cluster.Inventory{Origin: clustertest.Origin("slurm", hoursAgo(0))}
	for i := range nodes {
		inventory.Machines = append(inventory.Machines, clustertest.Machine(fmt.Sprint("n", i+1)))
	}
	s := new(cluster.Snapshot).Merge(cluster.Update{At: hoursAgo(0), Site: &cluster.Site{Name: "test", Scheduler: "slurm"}, Inventory: inventory})
	s.Past = past
	a, _ := scoring.Assess(scoring.State{}, s, scoring.DefaultSettings())
	return report.NewHandover(a, week)
}

// addFault adds an Xid that gpuctl saw a minute late, and the outage that it caused.
func addFault(past *cluster.Past, node string, age, hours int) *cluster.FindingRecord {
	start, end := hoursAgo(age), hoursAgo(age-hours)
	r := &cluster.FindingRecord{
		ID: "xid/" + node, Rule: "xid", Subject: node, Nodes: []string{node}, Summary: "GPU 3 fell off the bus", Cost: "stalls 8 GPUs",
		Evidence: []string{"Xid 79 (kernel log)"}, Start: start, DetectedAt: start.Add(time.Minute), DrainAt: start, LastSeen: end, End: end,
	}
	past.Findings = append(past.Findings, r)
	past.Outages = append(past.Outages, cluster.OutageRecord{Outage: cluster.Outage{Node: node, Start: start, End: end, Reason: "GPU lost", Failure: true}})
	return r
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	expect.OK(t, write(&out))
	return out.String()
}

func TestAHandoverComparesTwoPeriods(t *testing.T) {
	past := &cluster.Past{Watched: []cluster.Span{{From: hoursAgo(400), To: hoursAgo(68)}, {From: hoursAgo(26), To: hoursAgo(0)}}}
	addFault(past, "n1", 200, 21)
	addFault(past, "n2", 10, 2)
	text := written(t, weeklyHandover(10, past).WriteMarkdown)
	expect.Contains(t, text,
		"| Availability | 99.84% (data for 75%) | 98.75% | up 1.09 points, better |",
		"| Time to detect, median | 1m (1 finding; data for 75%) | 1m (1 finding) | none |",
		"| Time to repair, median | 2h (1 outage; data for 75%) | 21h (1 outage) | down 19h, better |",
		"| Goodput | unknown | unknown | – |",
		"gpuctl was not watching for 42h of this period",
		"- **n2:** GPU 3 fell off the bus; stalls 8 GPUs.", "for 2h.\n  - Evidence: Xid 79 (kernel log)\n", "| down | n2 | GPU lost |")
	if strings.Contains(text, "n1") {
		t.Errorf("it lists a fault of the period before:\n%s", text)
	}
}

func TestAHandoverWithoutRecordsHasNoFigures(t *testing.T) {
	h := weeklyHandover(4, nil)
	expect.Equal(t, strings.Count(written(t, h.WriteMarkdown), "| unknown | unknown | – |"), 8)
	expect.Contains(t, written(t, h.WriteJSON), `"availability_percent": null`, `"repair_count": null`, "gpuctl has no saved history")
}

func TestAHandoverKeepsTheClustersTextAsText(t *testing.T) {
	const hostile = "<script>[a](b)\x1b[2J\n# |"
	past := new(cluster.Past)
	r := addFault(past, "n1", 10, 2)
	r.Subject, r.Summary, r.Evidence[0], past.Outages[0].Reason = hostile, hostile, hostile, hostile
	h := weeklyHandover(4, past)
	page, markdown := written(t, h.WriteHTML), written(t, h.WriteMarkdown)
	expect.Equal(t, strings.Count(page, "&lt;script&gt;"), 4)
	expect.Equal(t, strings.Count(markdown, `\<script\>\[a\](b)`), 4)
	for _, raw := range []string{"<script>", "\x1b", "\n# |"} {
		if strings.Contains(page+markdown, raw) {
			t.Errorf("it has %q:\n%s\n%s", raw, page, markdown)
		}
	}
}

// busyWeek returns a history with a fault on every fourth node, and a reboot of them all.
func busyWeek(nodes int) *cluster.Past {
	past := &cluster.Past{Watched: []cluster.Span{{From: hoursAgo(400), To: hoursAgo(0)}}}
	for i := range nodes {
		node := fmt.Sprint("n", i+1)
		if i%4 == 0 {
			addFault(past, node, 3+i/4%150, 1).Critical = i == 400
		}
		reboot := cluster.Outage{Node: node, Start: hoursAgo(160), End: hoursAgo(159), Reason: "upgrade", Planned: true}
		past.Outages = append(past.Outages, cluster.OutageRecord{Outage: reboot})
	}
	return past
}

func TestAHandoverOfABusyWeekStaysShort(t *testing.T) {
	h := weeklyHandover(1000, busyWeek(1000))
	text := written(t, h.WriteMarkdown)
	expect.Contains(t, text, "the 20 most serious of 250 findings", "**n401, critical:**", "The others: 230 xid.", "| drain | n\\[1-1000\\] | upgrade |")
	if lines := strings.Count(text, "\n"); lines > 140 {
		t.Errorf("it has %d lines:\n%s", lines, text)
	}
	var printed struct {
		Items []struct {
			Findings []any `json:"earlier_findings"`
		}
	}
	expect.OK(t, json.Unmarshal([]byte(written(t, h.WriteJSON)), &printed))
	expect.Equal(t, len(printed.Items[0].Findings), 250)
}

func BenchmarkHandover(b *testing.B) {
	for _, nodes := range []int{1250, 12500} {
		b.Run(fmt.Sprint(nodes, "nodes"), func(b *testing.B) {
			past := busyWeek(nodes)
			for b.Loop() {
				expect.OK(b, weeklyHandover(nodes, past).WriteMarkdown(io.Discard))
			}
		})
	}
}
