package demo

import (
	"fmt"
	"strings"

	"gpuctl/cluster"
)

// These are the speeds of a healthy simulated node.
const (
	allReduceGBPerSecond = 478
	burnGflops           = 51_000
	railEfficiency       = 0.975 // the share of a port's rate that a transfer gets
)

// allReduce returns the output of all_reduce_perf on all the GPUs of a node.
func (s *Sim) allReduce(n *node) cluster.CommandOutput {
	const codeCUDAError = 2
	var text strings.Builder
	gpus := s.usableGPUs(n)
	text.WriteString("# Collective test starting: all_reduce_perf\n")
	fmt.Fprintf(&text, "# nThread 1 nGpus %d minBytes %d maxBytes %d step: 4(factor) validation: 1\n#\n# Using devices\n",
		len(gpus), int64(gibibyte), int64(16*gibibyte))
	for rank, g := range gpus {
		fmt.Fprintf(&text, "#  Rank %2d Group  0 Pid   4711 on %10s device %2d [%s] %s\n", rank, n.name, rank, g.BusID, g.Model)
	}
	if hasBadMemory(gpus) {
		fmt.Fprintf(&text, "%s: Test CUDA failure common.cu:891 'uncorrectable ECC error encountered'\n", n.name)
		return cluster.CommandOutput{Stdout: text.String(), Code: codeCUDAError}
	}

	text.WriteString("#\n#       size         count      type   redop    root     time   algbw   busbw #wrong\n")
	speed := n.slowedTo(func(f *fault) bool { return f.onGPU != nil }) * (1 + 0.004*s.noise(n.index, s.hashTime(s.now)))
	var sum float64
	shares := []float64{0.97, 0.99, 1} // a smaller message does not fill the links
	for i, share := range shares {
		size, bus := int64(gibibyte)<<(2*i), allReduceGBPerSecond*speed*share
		algorithm := bus * gpusPerNode / (2 * (gpusPerNode - 1))
		fmt.Fprintf(&text, "%12d  %12d     float     sum      -1  %7.0f  %6.2f  %6.2f      0\n", size, size/4, float64(size)/algorithm/1e3, algorithm, bus)
		sum += bus
	}
	fmt.Fprintf(&text, "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : %.3f\n#\n", sum/float64(len(shares)))
	return cluster.CommandOutput{Stdout: text.String()}
}

// gpuBurn returns the output of gpu_burn. Like the real one, it exits with 0 even if a GPU is faulty.
func (s *Sim) gpuBurn(n *node) cluster.CommandOutput {
	const batches = 4
	var text strings.Builder
	gpus := s.usableGPUs(n)
	for batch := 1; batch <= batches; batch++ {
		var work, wrong []string
		for _, g := range gpus {
			work = append(work, fmt.Sprintf("%d (%.0f Gflop/s)", 280*batch, burnGflops*g.speed))
			if g.has(cluster.ECCUncorrected) {
				wrong = append(wrong, fmt.Sprint(17*batch, " (WARNING!)"))
			} else {
				wrong = append(wrong, "0")
			}
		}
		fmt.Fprintf(&text, "%.1f%%  proc'd: %s   errors: %s\n", 100*float64(batch)/batches, strings.Join(work, " - "), strings.Join(wrong, " - "))
	}
	fmt.Fprintf(&text, "\nTested %d GPUs:\n", len(gpus))
	for i, g := range gpus {
		word := "OK"
		if g.has(cluster.ECCUncorrected) {
			word = "FAULTY"
		}
		fmt.Fprintf(&text, "\tGPU %d: %s\n", i, word)
	}
	return cluster.CommandOutput{Stdout: text.String()}
}

const perftestReport = `---------------------------------------------------------------------------------------
                    RDMA_Write BW Test
 Dual-port       : OFF		Device         : %s
---------------------------------------------------------------------------------------
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 1048576    20000            %.2f             %.2f 		   %f
---------------------------------------------------------------------------------------
`

// perftest returns the output of ib_write_bw on each active rail, from one node to another or to itself. server may be nil.
func (s *Sim) perftest(client, server *node) cluster.CommandOutput {
	var text strings.Builder
	for rail, device := range portDevices[:gpusPerNode] {
		near := s.railOf(client, rail)
		if near.gbps == 0 {
			continue
		}
		fmt.Fprintf(&text, "rail %s %.0f\n", device, near.rateGbps)
		if server == nil || server.isOff() || s.railOf(server, rail).gbps == 0 {
			text.WriteString("Couldn't connect to the server\n")
			continue
		}
		gbps := min(near.gbps, s.railOf(server, rail).gbps)
		fmt.Fprintf(&text, perftestReport, device, 1.002*gbps, gbps, gbps*1e3/8/(1<<20))
	}
	return cluster.CommandOutput{Stdout: text.String()}
}

// A testedRail is a port as a test finds it. Both figures are 0 if it is down.
type testedRail struct{ rateGbps, gbps float64 }

func (s *Sim) railOf(n *node, rail int) testedRail {
	var p cluster.Port
	s.readNow(n).readPort(&p, rail, 0)
	if p.Readings[cluster.PortState].Value != cluster.PortActive {
		return testedRail{}
	}
	const fullRateGbps = 400
	rate := p.Readings[cluster.RateGbps].Value
	speed := n.slowedTo(func(f *fault) bool { return f.onPort != nil && (f.everyPort || f.port == rail) })
	return testedRail{rate, min(rate, fullRateGbps*speed) * railEfficiency * (1 + 0.003*s.noise(n.index, rail, s.hashTime(s.now)))}
}
