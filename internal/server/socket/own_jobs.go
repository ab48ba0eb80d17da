package socket

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// streamOwnJobs sends a user who is not an operator the readings of the hardware that their jobs hold. Each message has the status of a
// source, which is absent while there are no such readings. The stream ends if the user becomes an operator.
func (s *Server) streamOwnJobs(w http.ResponseWriter, r *http.Request, c caller) error {
	const every = 2 * time.Second
	tick := time.NewTicker(every)
	defer tick.Stop()
	own := ownReadings{user: c.name}
	var state cluster.SourceState
	for !s.isOperator(c) && !s.isStuck() {
		a := s.Engine.Latest()
		u := cluster.Update{Reports: own.next(a), Status: &cluster.SourceStatus{
			Role: cluster.TelemetryRole, Reads: "the GPUs of your jobs, from the server", Interval: every, State: cluster.SourceAbsent,
		}}
		if len(own.sent) > 0 {
			u.Status.State, u.Status.LastOK = cluster.SourceOK, a.Snapshot.Time
		}
		if len(u.Reports) > 0 || u.Status.State != state {
			if err := send(w, encode(Message{Update: &u})); err != nil {
				return err
			}
		}
		state = u.Status.State
		select {
		case <-tick.C:
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}

// ownReadings makes reports of what one user's running jobs hold. They say nothing of what anyone else does on those nodes.
type ownReadings struct {
	user string
	sent map[nodePart]*cluster.Origin // the read that was last sent, for each part of those nodes
}

type nodePart struct {
	node      string
	subsystem cluster.Subsystem
}

// next returns a report for each part of the user's nodes that has been read again since the last call.
func (o *ownReadings) next(a *scoring.Assessment) (reports []cluster.Report) {
	now, before := a.Snapshot.Time, o.sent
	o.sent = map[nodePart]*cluster.Origin{}
	for _, j := range a.Placed {
		if j.User != o.user || j.State != cluster.Running || j.Outdated {
			continue
		}
		for _, n := range j.On {
			for _, sub := range []cluster.Subsystem{cluster.GPUSubsystem, cluster.FabricSubsystem, cluster.HostSubsystem, cluster.KernelSubsystem} {
				key, read := nodePart{n.Name, sub}, n.BestRead(sub, now)
				if read == nil || read.Partial || o.sent[key] != nil || !read.Origin.Fresh(now) {
					continue
				}
				o.sent[key] = read.Tried
				if before[key] != read.Tried {
					reports = append(reports, o.report(a, n, read))
				}
			}
		}
	}
	return reports
}

func (o *ownReadings) report(a *scoring.Assessment, n *scoring.Node, read *cluster.ReadStatus) cluster.Report {
	r := cluster.Report{Node: n.Name, Subsystem: read.Subsystem, Origin: read.Origin}
	switch {
	case n.ReadFailure(read.Subsystem, a.Snapshot.Time) != "":
		r.Gap = "the server could not read all of it"
	case n.Health > scoring.HealthOK && read.Subsystem == cluster.HostSubsystem: // what is left out below must not make the node seem healthy
		r.Gap = "the server has a finding on this node, which may be based on readings that only operators can see"
	}
	alone := o.ownsAll(n.Jobs)
	switch read.Subsystem {
	case cluster.GPUSubsystem:
		for _, g := range n.Devices {
			if !g.Missing() {
				r.GPUs = append(r.GPUs, o.gpu(g, alone))
			}
		}
		r.Xids = o.xids(a, n)
	case cluster.FabricSubsystem:
		for _, p := range n.Links {
			if !p.Missing() {
				r.Ports = append(r.Ports, port(p, alone))
			}
		}
	case cluster.HostSubsystem:
		r.System = &cluster.System{BootedAt: n.System.BootedAt, Kernel: n.System.Kernel, Product: n.System.Product}
		if alone { // the mounts stay out, because a path may name a user
			r.System.Readings = n.System.Readings
		}
	default:
		r.Xids = o.xids(a, n)
	}
	return r
}

func (o *ownReadings) ownsAll(jobs []*scoring.Job) bool {
	return len(jobs) > 0 && !slices.ContainsFunc(jobs, func(j *scoring.Job) bool { return j.User != o.user })
}

// hardwareMetrics do not depend on what runs on a GPU. A GPU of someone else is listed with these alone. It would otherwise seem to be
// missing, and its fault may endanger the user's job too.
var hardwareMetrics = append(cluster.FaultMetrics(cluster.FaultIfSet, cluster.FaultIfZero),
	cluster.MemoryTotalBytes, cluster.MaxClockMHz, cluster.PowerLimitWatts, cluster.MIGEnabled, cluster.Lost, cluster.NeedsReset)

func (o *ownReadings) gpu(known *scoring.GPU, alone bool) cluster.GPU {
	g := cluster.GPU{
		Index: known.Index, Minor: known.Minor, UUID: known.UUID, BusID: known.BusID,
		Model: known.Model, Driver: known.Driver, VBIOS: known.VBIOS, Domain: known.Domain,
	}
	own := o.ownsAll(known.Jobs) || alone
	for m := range cluster.NumGPUMetrics {
		if own || slices.Contains(hardwareMetrics, m) {
			g.Readings[m] = known.Readings.Of(m)
		}
	}
	if own && known.Contents != nil {
		g.Contents = new(*known.Contents)
		g.Contents.Processes = slices.DeleteFunc(slices.Clone(g.Contents.Processes), func(p cluster.Process) bool { // it may be a stray of another user
			return !slices.ContainsFunc(known.Node.Jobs, func(j *scoring.Job) bool { return j.User == o.user && j.OwnsCgroup(p.Job) })
		})
	}
	return g
}

func port(known *scoring.Port, alone bool) cluster.Port {
	p := cluster.Port{
		Device: known.Device, Number: known.Number, LinkLayer: known.LinkLayer, Adapter: known.Adapter, Firmware: known.Firmware, Increases: known.Increases,
	}
	for m := range cluster.NumPortMetrics {
		if traffic := m >= cluster.TxBytes && m < cluster.LinkDowned; alone || !traffic {
			p.Readings[m] = known.Readings.Of(m)
		}
	}
	return p
}

// processInXid matches the part of an Xid's text that names a process. A name has up to 15 characters, which its user chooses.
var processInXid = regexp.MustCompile(`^pid=[^,]*, name=.{0,15}, `)

// xids returns the errors that the user's GPUs have had since the user's jobs got them. If the node should be drained, it adds the
// other errors since that fault began, without the names of their processes.
func (o *ownReadings) xids(a *scoring.Assessment, n *scoring.Node) (xids []cluster.Xid) {
	for _, x := range n.Xids {
		own := !x.Undated && slices.ContainsFunc(n.Devices, func(g *scoring.GPU) bool {
			same := x.BusID != "" && x.BusID == g.BusID || x.UUID != "" && x.UUID == g.UUID
			return same && o.ownsAll(g.Jobs) && slices.ContainsFunc(g.Jobs, func(j *scoring.Job) bool { return x.At.After(j.Start) })
		})
		ofFault := n.Health == scoring.HealthDrain && slices.ContainsFunc(a.Findings, func(f *scoring.Finding) bool {
			return f.Node == n && f.Verdict == scoring.HealthDrain && !x.At.Before(f.Since)
		})
		if !own && !ofFault {
			continue
		}
		if !own && (x.Message != "" || strings.Contains(x.Text, "name=")) {
			x.Text = withoutProcess(x)
		}
		x.Restored = false
		xids = append(xids, x)
	}
	return xids
}

// withoutProcess keeps the rest of an Xid's text, which says how severe some codes are. Other drivers name the process anywhere in theirs.
func withoutProcess(x cluster.Xid) string {
	if at := processInXid.FindStringIndex(x.Text); at != nil && x.Message == "" && !strings.Contains(x.Text[at[1]:], "name=") {
		return x.Text[at[1]:]
	}
	return ""
}
