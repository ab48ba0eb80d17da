package benchmarks

import (
	"cmp"
	"slices"

	"gpuctl/scoring/internal/judge"
)

func railCriterion() criterion {
	return criterion{
		id:   "networking.rail-speed",
		rule: railSpeed,
		recipe: `# gpuctl test NODES --pairs does all this by itself.
# Needs perftest. Set RAILS to the devices that carry jobs' traffic, and repeat with other pairs of nodes.
RAILS=${RAILS:?name the devices, as ibv_devices lists them} salloc --nodes=2 --exclusive sh -c '
  server=$(scontrol show hostnames | head -n 1) client=$(scontrol show hostnames | tail -n 1)
  for rail in $RAILS; do
    for test in "ib_write_bw -s 1048576 -q 4 --report_gbits" "ib_read_bw -s 1048576 -q 4 --report_gbits" ib_write_lat; do
      srun -N1 -n1 -w "$server" timeout 120 $test -F -d "$rail" >/dev/null &
      sleep 5
      { date -u +%FT%TZ
        echo "hosts: $server,$client"
        srun -N1 -n1 -w "$client" timeout 100 $test -F -d "$rail" "$server"
      } >"evidence/${test%% *}-$rail-$server-$client.txt" 2>&1
      wait
    done
  done'`,
		remedy: "Check the slow rail's link rate, error counters and PCIe width on both nodes, and that the test ran on the adapter's own NUMA node.",
	}
}

// lowLatencyMicroseconds is a latency that a healthy RDMA fabric is well within. The catalogue sets no limit, so a higher
// latency is not a fail.
const lowLatencyMicroseconds = 10

func railSpeed(e *evaluation) judge.Outcome {
	all := slices.Concat(e.runs[rail], testedRails(e.fleet))
	if len(all) == 0 {
		return e.combine(nil, nil)
	}
	rails, lineRates := 0, map[string]float64{}
	for _, n := range e.nodes {
		own := n.Rails()
		for _, p := range own {
			lineRates[p.Device] = max(lineRates[p.Device], p.BestRateGbps, p.ExpectedGbps)
		}
		rails = max(rails, len(own))
	}
	var devices, tests []string
	runs := amended(all, func(n *run) {
		if len(lineRates) > 0 && lineRates[n.place] == 0 {
			n.irrelevant = n.summary + ", and no node in service has that device as a rail"
			return
		}
		if !slices.Contains(devices, n.place) {
			devices = append(devices, n.place)
			tests = append(tests, n.place+" "+writeBandwidth, n.place+" "+readBandwidth, n.place+" "+writeLatency)
		}
		if n.test == writeLatency {
			n.failUnproven = "that is high, though the check has no limit for latency"
		}
		n.test = n.place + " " + n.test
	})
	o := e.combine(runs, func(n *run) judge.Outcome {
		if n.test == n.place+" "+writeLatency {
			return n.verdict(n.value <= lowLatencyMicroseconds, "%s", n.summary)
		}
		if e.References.RailGbps > 0 {
			return n.against(e.References.RailGbps, "rail_gbps")
		}
		return n.reaches(lineRates[n.place], "rail_gbps")
	}, tests...)
	if o.Result == judge.Pass && e.References.RailsPerNode > 0 {
		o = o.MarkAttested()
	}
	return requireCoverage(o, len(devices), cmp.Or(e.References.RailsPerNode, rails), "rail", "rails_per_node")
}
