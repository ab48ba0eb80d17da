package clustertest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gpuctl/cluster"
)

// A FaultTrace is the outages of a real cluster. Its day 0 is [Noon].
type FaultTrace struct {
	Nodes   []string         // those that failed come first
	Outages []cluster.Outage // oldest first; the reason is the trace's description of the fault
}

// TraceDay returns the time of a day of a [FaultTrace].
func TraceDay(days float64) time.Time { return Noon().Add(time.Duration(days * float64(24*time.Hour))) }

// ReadFaultTrace reads the InfiniteHBD trace from the samples, and skips without them.
// Faults of one node that overlap become one outage.
func ReadFaultTrace(t testing.TB) (trace FaultTrace) {
	t.Helper()
	const nodes = 400 // The trace names only the nodes that failed.
	text, err := os.ReadFile(filepath.Join(samplesFolder(t), "fleet/faults/infinitehbd-fault_trace.json"))
	if err != nil {
		t.Fatal(err)
	}
	var events []struct {
		Node  string                `json:"node_id"`
		Day   float64               `json:"event_time"`
		Type  string                `json:"event_type"`
		Fault struct{ Desc string } `json:"fault_type"`
	}
	if err := json.Unmarshal(text, &events); err != nil {
		t.Fatal(err)
	}
	open, latest := map[string]int{}, map[string]int{}
	for _, e := range events {
		if _, known := open[e.Node]; !known {
			trace.Nodes = append(trace.Nodes, e.Node)
		}
		if e.Type != "fault_start" {
			open[e.Node]--
			trace.Outages[latest[e.Node]].End = TraceDay(e.Day)
			continue
		}
		if open[e.Node] == 0 {
			latest[e.Node] = len(trace.Outages)
			trace.Outages = append(trace.Outages, cluster.Outage{Node: e.Node, Start: TraceDay(e.Day), Reason: e.Fault.Desc, Failure: true, Automatic: true})
		}
		open[e.Node]++
	}
	for len(trace.Nodes) < nodes {
		trace.Nodes = append(trace.Nodes, fmt.Sprint("healthy", len(trace.Nodes)))
	}
	return trace
}
