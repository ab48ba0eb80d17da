package sweep

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// A node is the sweep's state for one node. While busy is set, the visit's goroutine owns collectors and routes. Poll owns the other fields.
type node struct {
	name       string
	collectors []Collector
	routes     []shell.Runner

	reportsAs string    // the node's name in reports; for self, a visit finds it out
	followAt  time.Time // do not start a stream before this time
	busy      bool
	visitedAt time.Time
	took      time.Duration // how long its last visit held a slot
	listedIn  int           // the last poll that had it among the targets
	onScreen  bool
	overdue   float64 // in intervals
	refused   bool
	readable  bool   // the last visit read something
	problem   string // what the last visit could not read
}

type visit struct {
	node    *node
	reports []cluster.Report
	refused bool
}

func (n *node) visit(ctx context.Context, collectors []Collector, stamp cluster.Origin) visit {
	script := shell.NewScript()
	script.Add("host", "uname -n")
	for _, c := range collectors {
		c.Ask(script, stamp.At)
	}
	results, used, err := script.RunOnAny(ctx, n.routes)
	n.routes[0], n.routes[used] = n.routes[used], n.routes[0]

	host, _, _ := strings.Cut(strings.TrimSpace(results.Get("host").Stdout), ".")
	v := visit{node: n, refused: errors.Is(err, shell.ErrRefused)}
	for _, c := range collectors {
		v.reports = append(v.reports, c.Read(results, stamp)...)
	}
	for i := range v.reports {
		v.reports[i].Node = cmp.Or(n.name, host)
	}
	return v
}

func (n *node) finishVisit(v visit) {
	n.busy, n.refused = false, v.refused
	n.readable, n.problem = false, ""
	for i := range v.reports {
		// Many accounts may not read the kernel log. The node's read status reports that, so it does not count against the source.
		if r := &v.reports[i]; r.Subsystem != cluster.KernelSubsystem {
			n.readable = n.readable || r.Problem == ""
			n.problem = cmp.Or(n.problem, r.Problem, r.Gap)
			n.reportsAs = cmp.Or(r.Node, n.reportsAs)
		}
	}
}
