package demo

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// No real source delivers all of a large fleet every few seconds, so the demo reads it in batches.
const (
	BatchNodes    = 1024             // how many nodes one poll reads
	BatchInterval = 15 * time.Second // the default interval of the Prometheus source
)

// Telemetry reports every GPU, port, host and kernel log, as a site's monitoring would.
func (s *Sim) Telemetry(now time.Time) cluster.Update {
	return s.readNodes(now, func(*node) bool { return true })
}

// Monitor reports the next batch of nodes and the nodes on screen.
// It also reports the nodes that have a fault, which a real query would find with a filter.
func (s *Sim) Monitor(request cluster.PollRequest) cluster.Update {
	if request.Complete {
		return s.readAll(request)
	}
	batch := int(s.polls.Add(1)) % s.batches()
	onScreen := make(map[string]bool, len(request.Focus))
	for _, name := range request.Focus {
		onScreen[name] = true
	}
	return s.readNodes(request.Now, func(n *node) bool { return n.batch() == batch || len(n.faults) > 0 || onScreen[n.name] })
}

func (s *Sim) readAll(request cluster.PollRequest) cluster.Update {
	if request.Deliver == nil {
		return s.Telemetry(request.Now)
	}
	last := s.batches() - 1
	for batch := range last {
		request.Deliver(s.readBatch(request.Now, batch).Reports)
	}
	return s.readBatch(request.Now, last)
}

func (s *Sim) readBatch(now time.Time, batch int) cluster.Update {
	return s.readNodes(now, func(n *node) bool { return n.batch() == batch })
}

func (s *Sim) batches() int { return (len(s.nodes) + BatchNodes - 1) / BatchNodes }
func (n *node) batch() int  { return n.index / BatchNodes }

func (s *Sim) readNodes(now time.Time, wanted func(*node) bool) cluster.Update {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(now)
	var round time.Duration
	if s.batches() > 1 {
		round = time.Duration(s.batches()) * BatchInterval
	}
	ttl := 30*time.Second + 2*round
	o, logOrigin := origin("telemetry", now, ttl), origin("kernel log", now, ttl)
	o.Monitored, o.RoundTime = true, round

	const reportsPerNode = 4
	nodes := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n.isOff() || !wanted(n) })
	reports := slices.Grow([]cluster.Report(nil), reportsPerNode*len(nodes))
	for _, n := range nodes {
		r := s.newNodeReader(n, o)
		reports = append(reports,
			cluster.Report{Node: n.name, Subsystem: cluster.KernelSubsystem, Origin: logOrigin, Xids: n.xidsSinceBoot(logOrigin)},
			cluster.Report{Node: n.name, Subsystem: cluster.GPUSubsystem, Origin: o, GPUs: r.gpus()},
			cluster.Report{Node: n.name, Subsystem: cluster.FabricSubsystem, Origin: o, Ports: r.ports()},
			cluster.Report{Node: n.name, Subsystem: cluster.HostSubsystem, Origin: o, System: r.system()})
	}
	return cluster.Update{Reports: reports}
}

// xidsSinceBoot returns the Xids that the node's kernel log holds at the time of o.
func (n *node) xidsSinceBoot(o *cluster.Origin) (xids []cluster.Xid) {
	for _, x := range n.xids {
		if !x.At.After(o.At) && x.At.After(n.bootedAt) {
			x.Origin = o
			xids = append(xids, x)
		}
	}
	return xids
}
