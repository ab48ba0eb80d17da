package prometheus

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func TestLabPlots(t *testing.T) {
	// The server has an hour of two nodes, each with two GPUs and a port. The samples of n.1 end half an hour ago.
	now := time.Now().Truncate(time.Minute)
	var samples strings.Builder
	series := func(name, labels string, value func(node, ago int) int) {
		for i, node := range []string{"n.1", "nx1"} {
			for ago := 3585; ago > 1800*(1-i); ago -= 30 {
				fmt.Fprintf(&samples, "%s{Hostname=%q,%s} %v %d\n", name, node, labels, value(i, ago), now.Unix()-int64(ago))
			}
		}
	}
	for gpu := range 2 {
		labels := fmt.Sprintf(`gpu="%d"`, gpu)
		series("DCGM_FI_DEV_GPU_TEMP", labels, func(node, _ int) int { return 50 + 10*gpu + 20*node })
		series("DCGM_FI_DEV_POWER_USAGE", labels, func(node, _ int) int { return []int{100, 300, 500, 2147483632}[gpu+2*node] })
		series("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", labels, func(int, int) int { return gpu })
		series("DCGM_FI_DEV_SM_CLOCK", labels, func(int, int) int { return 1000 + 800*gpu })
	}
	const port = `device="mlx5_0",port="1"`
	series("node_infiniband_port_data_transmitted_bytes_total", port, func(node, ago int) int { return (3600 - ago) * 1000 * (1 + node) })
	series("node_infiniband_symbol_error_total", port, func(int, int) int { return 7 })
	series("node_infiniband_port_errors_received_total", port, func(int, int) int { return 9 })

	s := open(t, serverWith(t, samples.String()))
	req := requestFor(cluster.Machine{Name: "n.1"}, cluster.Machine{Name: "nx1"})
	read := func(p cluster.Plot, ago time.Duration) string {
		p.Span, req.Now, req.Plot = time.Hour, now, &p
		u, err := s.Plots().Poll(t.Context(), req)
		expect.OK(t, err)
		at := func(g cluster.Gauge) float64 { return u.PlotData.At(g, now.Add(-ago)) }
		return fmt.Sprintf("%.0f°C %.0fW %.0fMHz %.0fB/s %.0f errors",
			at(cluster.GaugeTemp), at(cluster.GaugePower), at(cluster.GaugeMFU), at(cluster.GaugeTraffic), at(cluster.GaugeErrors))
	}
	const early, late = 45 * time.Minute, 10 * time.Minute
	node := []string{"n.1"}
	expect.Equal(t, read(cluster.Plot{}, early), "80°C 300W 900MHz 2000B/s 0 errors")
	expect.Equal(t, read(cluster.Plot{Nodes: node}, early), "60°C 200W 900MHz 1000B/s 0 errors")
	expect.Equal(t, read(cluster.Plot{Nodes: node}, late), "NaN°C NaNW NaNMHz NaNB/s NaN errors")
	expect.Equal(t, read(cluster.Plot{Nodes: node, GPUs: map[string][]*cluster.KnownGPU{"n.1": {{Index: 1}}}}, early), "60°C 300W 1800MHz NaNB/s NaN errors")
	expect.Equal(t, read(cluster.Plot{Nodes: node, Port: &cluster.KnownPort{Device: "mlx5_0", Number: 1}}, early), "NaN°C NaNW NaNMHz 1000B/s 0 errors")
}

func TestThePastOfALargeFleetIsNotAskedFor(t *testing.T) {
	req := cluster.PollRequest{Now: time.Now(), Snapshot: (&simFleet{nodes: 1025}).snapshot(), Plot: &cluster.Plot{Span: time.Hour}}
	_, err := open(t, "http://127.0.0.1:1").Plots().Poll(t.Context(), req)
	expect.Fails(t, err, "too large for one")
}
