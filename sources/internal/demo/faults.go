package demo

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// A faultKind describes a failure by the readings that the hardware would show. It knows nothing about scoring's rules.
type faultKind struct {
	name           string
	scope          scope
	survivesReboot bool
	clearedByReset bool // a reset of its GPU ends it

	everyGPU, everyPort bool
	ofNVLink            bool                 // it slows only the traffic between GPUs
	stalls              bool                 // the affected jobs hang
	speed               func(*fault) float64 // the share of their normal speed at which the affected jobs run
	starves             func(*fault, *load)  // sets the CPU load of a job whose GPUs wait for data

	begin func(*Sim, *fault) // runs once, when the fault starts
	xids  []xidLine          // what the fault writes to the kernel log

	// These change the healthy readings each time that a GPU, a port or a host is read.
	onGPU  func(*fault, gpuView)
	onPort func(*fault, portView)
	onHost func(*fault, *cluster.System, *cluster.Origin)
}

// A scope is the part of the cluster that a fault affects.
type scope uint8

const (
	anyNode     scope = iota
	workingNode       // one node of a job that holds whole nodes
	wholeJob
	wholeLeaf
	wholeCluster
)

// A fault is one occurrence of a faultKind.
type fault struct {
	*faultKind
	at        time.Time
	severity  float64 // from 0 to 1
	nodes     []*node
	gpu, port int
	job       *job // if set, the only job that it affects
}

// between interpolates between two values by the fault's severity.
func (f *fault) between(mild, severe float64) float64 { return mild + (severe-mild)*f.severity }

func faultKindNamed(name string) *faultKind {
	return &faultKinds[slices.IndexFunc(faultKinds, func(k faultKind) bool { return k.name == name })]
}

func (s *Sim) inject(k *faultKind, f *fault) {
	f.faultKind, f.at = k, s.now
	s.faulty = true
	for _, n := range f.nodes {
		n.faults = append(n.faults, f)
		s.logXids(n, f.gpu, 0, k.xids...)
	}
	if k.begin != nil {
		k.begin(s, f)
	}
}

// An xidLine is a line that the driver writes to the kernel log.
type xidLine struct {
	code            int
	text            string
	after           time.Duration
	nvswitch, fatal bool
}

// logXids adds lines about a GPU to the node's kernel log, dated ago before now.
func (s *Sim) logXids(n *node, gpu int, ago time.Duration, lines ...xidLine) {
	n.xids = slices.DeleteFunc(n.xids, func(x cluster.Xid) bool { return s.now.Sub(x.At) > warmUp })
	for _, l := range lines {
		x := cluster.Xid{At: s.now.Add(l.after - ago), Code: l.code, Text: l.text, Switch: l.nvswitch, Fatal: l.fatal, BusID: busIDs[gpu]}
		if l.nvswitch {
			x.BusID = "0000:06:00.0"
		}
		n.xids = append(n.xids, x)
	}
}

// applyFaultsToJobs stalls, slows or starves the jobs that run on faulty nodes.
func (s *Sim) applyFaultsToJobs() {
	if !s.faulty {
		return
	}
	for _, j := range s.running {
		before := j.phase(s.now)
		j.speed, j.starvedBy = 1, nil
		for _, a := range j.allocations {
			for _, f := range a.node.faults {
				switch {
				case f.job != nil && (f.job != j || j.Start.After(f.at)):
				case f.onPort != nil && len(j.allocations) == 1:
				case f.job == nil && f.onPort == nil && f.onHost == nil && !f.everyGPU && !slices.Contains(a.gpus, f.gpu):
				case f.job == nil && f.onGPU == nil && f.xids != nil && j.Start.After(f.at): // a one-time event does not affect a job that started later
				case f.stalls && j.stuckAt.IsZero():
					j.stuckAt = s.now
				case f.speed != nil:
					j.speed = min(j.speed, f.speed(f))
				case f.starves != nil:
					j.starvedBy = f
				}
			}
		}
		if j.speed != before.speed {
			j.pastPhases = append(j.pastPhases, before)
		}
	}
}

// A gpuView lets a fault change a GPU's readings.
type gpuView struct {
	*cluster.GPU
	origin *cluster.Origin
	age    time.Duration
	jitter float64
}

func (g gpuView) get(m cluster.GPUMetric) float64    { return g.Readings[m].Value }
func (g gpuView) set(m cluster.GPUMetric, v float64) { g.Readings[m] = g.origin.Read(v) }

// keepOnlyFlag removes every reading but one flag, as for a GPU that does not answer.
func (g gpuView) keepOnlyFlag(flag cluster.GPUMetric) {
	clear(g.Readings[:])
	g.set(flag, 1)
}

// grow makes a counter rise steadily.
func (g gpuView) grow(m cluster.GPUMetric, perMinute float64) {
	g.set(m, g.get(m)+float64(int(perMinute*g.age.Minutes())))
}

// slow lowers the clock of a busy GPU. That GPU is then active for more of each step than the GPUs that wait for it.
func (g gpuView) slow(to float64, why cluster.Reasons) {
	if g.get(cluster.UtilPercent) > 0 {
		g.set(cluster.ClockMHz, 15*float64(int(boostMHz*to*(1+0.02*g.jitter)/15)))
		g.set(cluster.TensorRatio, min(1, g.get(cluster.TensorRatio)/to))
		g.set(cluster.ClockReasons, float64(why))
	}
}

func (g gpuView) heat(celsius float64) {
	g.set(cluster.TempCelsius, celsius)
	g.set(cluster.HeadroomCelsius, slowdownCelsius-celsius)
}

// A portView lets a fault change a port's readings.
type portView struct {
	*cluster.Port
	origin *cluster.Origin
	age    time.Duration
}

func (p portView) set(m cluster.PortMetric, v float64) { p.Readings[m] = p.origin.Read(v) }

func (p portView) grow(m cluster.PortMetric, perMinute float64) {
	p.set(m, p.Readings[m].Value+float64(int(perMinute*p.age.Minutes())))
}

func (p portView) down() {
	const down, polling = 1, 2
	p.set(cluster.PortState, down)
	p.set(cluster.PhysState, polling)
	p.set(cluster.TxBytesPerSecond, 0)
	p.set(cluster.RxBytesPerSecond, 0)
}

// flap drops the link for some seconds in each period.
func (p portView) flap(period time.Duration) {
	p.set(cluster.LinkDowned, p.Readings[cluster.LinkDowned].Value+float64(1+p.age/period))
	if p.age%period < 15*time.Second {
		p.down()
	}
}
