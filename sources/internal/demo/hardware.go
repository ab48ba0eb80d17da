package demo

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"gpuctl/internal/cluster"
)

const (
	gibibyte   = 1 << 30
	powerLimit = 700
	boostMHz   = 1980
)

// Telemetry reports every GPU and port, as a site's monitoring would.
func (s *Sim) Telemetry(now time.Time) cluster.Update {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(now)
	o := origin("telemetry", now, 30*time.Second)
	o.Monitored = true
	var u cluster.Update
	for _, n := range s.nodes {
		if n.standing.Down {
			continue
		}
		gpus, ports := make([]cluster.GPU, gpusPerNode), make([]cluster.Port, gpusPerNode)
		for i := range gpusPerNode {
			s.readGPU(&gpus[i], n, i, o)
			s.readPort(&ports[i], n, i, o)
		}
		u.Reports = append(u.Reports,
			cluster.Report{Node: n.name, Subsystem: cluster.GPUSubsystem, Origin: o, GPUs: gpus},
			cluster.Report{Node: n.name, Subsystem: cluster.FabricSubsystem, Origin: o, Ports: ports},
			cluster.Report{Node: n.name, Subsystem: cluster.HostSubsystem, Origin: o})
	}
	return u
}

// hash mixes the seed with its arguments (the finaliser of SplitMix64). Noise
// comes from here, not from the generator, so that looking changes nothing.
func (s *Sim) hash(parts ...int) uint64 {
	h := s.seed
	for _, part := range parts {
		h += uint64(part) + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}

// noise lies between -1 and 1.
func (s *Sim) noise(parts ...int) float64 { return float64(s.hash(parts...)>>11)/(1<<52) - 1 }

var busIDs = [gpusPerNode]string{
	"0000:18:00.0", "0000:2a:00.0", "0000:3a:00.0", "0000:5d:00.0", "0000:9a:00.0", "0000:ab:00.0", "0000:ba:00.0", "0000:db:00.0",
}

// load is how hard a GPU is working.
type load struct{ util, tensor, memory float64 }

func (s *Sim) load(j *job, at time.Time) load {
	const starting = 90 * time.Second
	if j == nil {
		return load{}
	}
	age := at.Sub(j.Start)
	switch {
	case j.tensor == 0:
		return load{memory: 0.02}
	case !j.stuckAt.IsZero(): // spinning in a collective that will never finish
		return load{util: 100, memory: 0.55 + 0.8*j.tensor}
	case age < starting:
		return load{util: 20, memory: 0.3}
	}
	// A job's GPUs step together, and pause together for a checkpoint.
	tensor := j.tensor * (1 + 0.04*math.Sin(age.Minutes()/1.7) + 0.03*s.noise(j.GPUs, int(age/(10*time.Second))))
	if !j.featured && age%(40*time.Minute) < 30*time.Second {
		tensor /= 8
	}
	return load{util: min(100, 62+100*tensor), tensor: tensor, memory: 0.55 + 0.8*j.tensor}
}

func (s *Sim) readGPU(g *cluster.GPU, n *node, i int, o *cluster.Origin) {
	id := s.hash(n.index, i)
	g.Index, g.Minor, g.BusID, g.Model, g.Driver = i, o.Read(float64(i)), busIDs[i], "NVIDIA H100 80GB HBM3", "580.178.04"
	g.UUID = fmt.Sprintf("GPU-%08x-%04x-4000-8000-%012x", id>>32, id>>16&0xffff, n.index<<8|i)
	g.Serial = strconv.Itoa(1650000000000 + n.index<<8 | i)
	r := &g.Readings
	if r[cluster.Lost] = o.Flag(n.lost == i); n.lost == i {
		return
	}

	l := s.load(n.holders[i], o.At)
	jitter := s.noise(n.index, i, int(o.At.Sub(s.start)/time.Second))
	l.tensor *= 1 + 0.015*jitter
	watts := min(powerLimit, 72+0.55*l.util+1150*l.tensor+6*jitter)
	clock, reasons := float64(boostMHz), cluster.Reasons(0)
	switch {
	case l.util == 0:
		clock, reasons = 345, cluster.ReasonIdle
	case watts > 0.85*powerLimit:
		clock, reasons = 15*math.Round((boostMHz-2.6*(watts-0.85*powerLimit))/15), cluster.ReasonPowerCap
	}
	temp := math.Round(26 + 4*s.noise(n.index, i) + watts/15)
	for m, v := range [...]float64{
		cluster.UtilPercent: math.Round(l.util), cluster.TensorRatio: l.tensor,
		cluster.SMActiveRatio: l.util / 110, cluster.SMOccupancyRatio: l.util / 350,
		cluster.MemoryUsedBytes: l.memory * 79.6 * gibibyte, cluster.MemoryTotalBytes: 79.6 * gibibyte,
		cluster.TempCelsius: temp, cluster.MemoryTempCelsius: temp + 6,
		cluster.PowerWatts: watts, cluster.PowerLimitWatts: powerLimit,
		cluster.ClockMHz: clock, cluster.MaxClockMHz: boostMHz, cluster.ClockReasons: float64(reasons),
		cluster.PCIeTxBytesPerSecond: l.tensor * 8e9, cluster.NVLinkBytesPerSecond: l.tensor * 2e11,
		cluster.PCIeWidth: 16, cluster.PCIeReplays: float64(id % 170),
		cluster.NeedsReset: 0, // and with it every count and flag before
	} {
		r[m] = o.Read(v)
	}
	r[cluster.PeakUtilPercent] = cluster.Reading{}
}

// traffic is what each port sends in a second. Only a job that spans nodes uses the fabric.
func (n *node) traffic() float64 {
	if j := n.holders[0]; j != nil && len(j.held) > 1 && j.stuckAt.IsZero() {
		return j.tensor * 45e9
	}
	return 0
}

func (s *Sim) readPort(p *cluster.Port, n *node, i int, o *cluster.Origin) {
	const linkUp = 5
	rate := n.traffic() * (1 + 0.05*s.noise(n.index, i, int(o.At.Sub(s.start)/time.Second)))
	p.Device, p.Number, p.LinkLayer, p.Adapter = "mlx5_"+strconv.Itoa(i), 1, "InfiniBand", "MT_0000000838"
	for m, v := range [cluster.NumPortMetrics]float64{
		cluster.PortState: cluster.PortActive, cluster.PhysState: linkUp, cluster.RateGbps: 400,
		cluster.TxBytes: math.Round(n.sentBytes), cluster.RxBytes: math.Round(n.sentBytes * 0.998),
		cluster.TxBytesPerSecond: rate, cluster.RxBytesPerSecond: rate * 0.998,
		cluster.LinkDowned: float64(s.hash(n.index, i, 1) % 40 / 39), cluster.SymbolErrors: float64(s.hash(n.index, i, 2) % 60 / 55 * 3),
	} {
		p.Readings[m] = o.Read(v)
	}
}
