package infiniband_test

import (
	"strings"
	"testing"

	"gpuctl/internal/cluster"
	"gpuctl/internal/clustertest"
	"gpuctl/internal/expect"
	"gpuctl/sources/internal/infiniband"
)

var origin = clustertest.Origin("sysfs", clustertest.Noon())

func TestParse(t *testing.T) {
	ports := infiniband.Parse(`mlx5_9/device/physfn
mlx5_0/board_id:MT_1
mlx5_0/ports/1/link_layer:Ethernet
mlx5_0/ports/1/state:4: ACTIVE
mlx5_0/ports/1/rate:2.5 Gb/sec (1X SDR)
mlx5_0/ports/1/counters/port_xmit_data:1000
mlx5_0/ports/1/counters/port_rcv_data:4294967295
mlx5_0/ports/1/counters/symbol_error:N/A (no PMA)
mlx5_9/ports/1/state:1: DOWN
`, origin)
	want := cluster.Port{Device: "mlx5_0", Number: 1, LinkLayer: "Ethernet", Adapter: "MT_1"}
	want.Readings[cluster.PortState], want.Readings[cluster.RateGbps], want.Readings[cluster.TxBytes] = origin.Read(4), origin.Read(2.5), origin.Read(4000)
	expect.Equal(t, ports, []cluster.Port{want})
}

func TestSamples(t *testing.T) {
	clustertest.EachSample(t, "telemetry/infiniband/sysfs-*", func(t *testing.T, s clustertest.Sample) {
		ports := infiniband.Parse(s.Text, origin)
		expect.Equal(t, len(ports), strings.Count(s.Text, "/state:"))
		expect.Equal(t, clustertest.Rules(cluster.Report{Subsystem: cluster.FabricSubsystem, Origin: origin, Ports: ports}), nil)
	})
}
