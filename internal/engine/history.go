package engine

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A sampler adds the fresh figures of one assessment to a history.
type sampler struct {
	add func(cluster.SeriesKey, float64)
	now time.Time
}

func (s sampler) figure(key cluster.SeriesKey, f scoring.Figure) {
	if f.Known && !f.Stale {
		s.add(key, f.Value)
	}
}

func (s sampler) gpus(of cluster.Subject, gpus ...*scoring.GPU) {
	var g scoring.Gauges
	g.AddGPUs(s.now, gpus...)
	s.all(of, &g)
}

func (s sampler) nodes(of cluster.Subject, nodes ...*scoring.Node) {
	var g scoring.Gauges
	g.AddNodes(nodes...)
	s.all(of, &g)
}

func (s sampler) all(of cluster.Subject, g *scoring.Gauges) {
	for gauge := range cluster.NumGauges {
		s.figure(gauge.Series(of), g.Of(gauge))
	}
}

// allNodesUpTo is the largest fleet for which history has room for every node.
const allNodesUpTo = 1024

// sample adds the broadest figures first, since history may run out of room. It keeps the gauges of single
// devices only for a node that is open or has a finding. In a large fleet, only such a node has any history.
func sample(h *cluster.History, a *scoring.Assessment, openNodes []string) {
	now := a.Snapshot.Time
	s := sampler{func(key cluster.SeriesKey, v float64) { h.Add(key, now, v) }, now}
	s.cluster(a)
	for _, j := range a.Placed {
		s.figure(cluster.MFUSeries("", j.Key.ID), j.MFUPercent)
	}
	var detailed []*scoring.Node
	for _, n := range a.Nodes {
		if n.Health > scoring.HealthOK || slices.Contains(openNodes, n.Name) {
			detailed = append(detailed, n)
		}
	}
	nodes := a.Nodes
	if len(nodes) > allNodesUpTo {
		nodes = detailed
	}
	for _, n := range nodes {
		s.figure(cluster.MFUSeries(n.Name, ""), n.MFUPercent)
	}
	for _, n := range detailed {
		s.devices(n)
	}
	for _, j := range a.Placed {
		if j.HoldsWholeNodes() {
			s.nodes(cluster.Subject{Part: j.Key.ID}, j.On...)
		} else if len(j.Devices) > 0 {
			s.gpus(cluster.Subject{Part: j.Key.ID}, j.Devices...)
		}
	}
	for _, n := range nodes {
		s.nodes(cluster.Subject{Node: n.Name}, n)
	}
	for _, n := range nodes {
		for _, g := range n.Devices {
			s.figure(cluster.MFUSeries(n.Name, g.UUID), g.MFUPercent)
		}
	}
}

// SampleFleet calls add with each fresh figure of the cluster as a whole.
func SampleFleet(a *scoring.Assessment, add func(cluster.SeriesKey, float64)) {
	sampler{add, a.Snapshot.Time}.cluster(a)
}

func (s sampler) cluster(a *scoring.Assessment) {
	s.figure(cluster.MFUSeries("", ""), a.MFU.Percent)
	if a.Snapshot.Site.Scheduler != "" && a.Snapshot.Inventory.Fresh(s.now) {
		s.add(cluster.AllocatedSeries, float64(a.GPUs.Allocated))
	}
	if a.Wait != nil && a.Snapshot.Queue.Origin.Fresh(s.now) {
		s.add(cluster.PendingSeries, float64(a.Wait.Groups[0].Pending))
	}
	s.nodes(cluster.Subject{}, a.Nodes...)
}

func (s sampler) devices(n *scoring.Node) {
	for _, g := range n.Devices {
		if g.UUID != "" {
			s.gpus(cluster.Subject{Node: n.Name, Part: g.UUID}, g)
		}
	}
	for _, p := range n.Links {
		var g scoring.Gauges
		g.AddPorts(s.now, p)
		s.all(cluster.Subject{Node: n.Name, Part: p.Name()}, &g)
	}
}
