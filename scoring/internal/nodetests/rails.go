package nodetests

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/benchmarks"
)

var (
	railHeading = regexp.MustCompile(`(?m)^rail (\S+) ([1-9]\d{0,4}(?:\.\d)?)$`)
	// perftest prints this when the adapter reports that a transfer failed.
	railError = regexp.MustCompile(`Completion with error at \w+\s+(.*)`)
)

// judgeRails judges the output of perftest on each rail. Its speed is that of the slowest rail.
func judgeRails(s *subject, out *cluster.CommandOutput) *outcome {
	var (
		speeds   []cluster.RailSpeed
		lineGbps float64
		problem  *outcome
	)
	headings := railHeading.FindAllStringSubmatch(out.Stdout, -1)
	for i, text := range railHeading.Split(out.Stdout, -1)[1:] {
		device := headings[i][1]
		if s.rails != nil && !slices.Contains(s.rails, device) { // for example, a port that only manages the NVSwitches
			continue
		}
		if m := railError.FindStringSubmatch(text); m != nil {
			return fail("a transfer on %s failed: %s", device, oneLine(m[1]))
		}
		lineGbps, _ = strconv.ParseFloat(headings[i][2], 64) // the pattern allows only a number
		speed := readRail(device, text)
		if speed.WriteGbps == 0 {
			problem = cmp.Or(problem, unknown("%s was not measured%s", device, because(text)))
		}
		speeds = append(speeds, speed)
	}
	switch {
	case problem != nil:
		return problem
	case out.Code != 0 || headings == nil && strings.TrimSpace(out.Stdout) != "":
		return unknown("its output cannot be read%s", because(out.Stderr))
	case speeds == nil:
		return nil
	}
	slowest := slices.MinFunc(speeds, func(a, b cluster.RailSpeed) int { return cmp.Compare(a.WriteGbps, b.WriteGbps) })
	o := pass("the slowest of %d rails is %s", len(speeds), slowest.Device)
	if len(speeds) == 1 {
		o.Detail = "the only rail is " + slowest.Device
	}
	hardware := fmt.Sprintf("%g Gb/s port", lineGbps)
	o.Value, o.Unit, o.Rails = slowest.WriteGbps, "Gb/s", speeds
	o.Setup = fmt.Sprintf("%d x %s, %s", len(speeds), hardware, cmp.Or(s.model, s.gpuType))
	o.published = cmp.Or(publishedFor(cluster.RailTest, hardware), reference{lineGbps, "the port's rate"})
	if s.declared.RailGbps > 0 {
		o.published = reference{s.declared.RailGbps, "references.rail_gbps"}
	}
	return o
}

func readRail(device, text string) cluster.RailSpeed {
	speed := cluster.RailSpeed{Device: device}
	for _, m := range benchmarks.MeasureRail(text) {
		switch {
		case m.Problem != "":
		case m.Tool == "ib_write_bw":
			speed.WriteGbps = m.Value
		case m.Tool == "ib_read_bw":
			speed.ReadGbps = m.Value
		case m.Tool == "ib_write_lat":
			speed.LatencyMicroseconds = m.Value
		}
	}
	return speed
}

// judgePair judges the client's run of a pair, and returns the same outcome for both nodes.
func (s *subject) judgePair(run *cluster.TestRun) []*outcome {
	var client *outcome
	switch {
	case len(run.Status.Outputs) == 0:
		client = notRun(run.Status)
	case !installed(run.Status, cluster.RailTest) && !installed(run.Status, cluster.PairTest):
		client = unknown("ib_write_bw is not installed on %s", run.Task.Node)
	default:
		measured := s.judgeOutput(test{name: cluster.PairTest, judge: judgeRails}, run.Status)
		client = cmp.Or(measured, unknown("%s has no active InfiniBand port", run.Task.Node))
	}
	pair, server := run.Task.Tests.Pair, new(*client.named(cluster.PairTest))
	client.Node, client.Peer = pair.Client, pair.Server
	server.Node, server.Peer = pair.Server, pair.Client
	client.Detail += " (with " + client.Peer + ")"
	server.Detail += " (with " + server.Peer + ")"
	return []*outcome{client, server}
}
