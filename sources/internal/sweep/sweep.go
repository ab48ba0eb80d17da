// Package sweep visits compute nodes, a few at a time, and runs one script of collectors on each. It visits the nodes on screen
// most often. A node that hangs does not delay the others.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/sources/internal/shell"
)

// A Collector reads one part of one node, and may keep state between visits. Its methods are never called concurrently.
type Collector interface {
	// Ask adds the visit's commands to the script.
	Ask(s *shell.Script, now time.Time)
	// Read turns the results into reports, even if there are no results. stamp holds the time and the TTL for the reports' origins.
	Read(results shell.Results, stamp cluster.Origin) []cluster.Report
}

// Options configure a sweep.
type Options struct {
	Collectors func() []Collector               // returns a new set of collectors for one node
	Routes     func(node string) []shell.Runner // returns the ways to reach a node, best first
	Self       shell.Runner                     // the machine to visit if there is no scheduler

	Visit         string // "all" nodes, or "mine" for those of the user's jobs; any other value means all for an operator
	Concurrency   int
	Rate          int           // visits begun each second
	Streams       int           // the maximum number of nodes to stream from at once
	Interval      time.Duration // the minimum time between visits to a node
	FocusInterval time.Duration // the same for a node on screen
	Deadline      time.Duration // the timeout of one visit
	HasPrometheus bool          // Prometheus also reads the nodes, so a slow round is acceptable
}

// A Sweep is a source. A visit may outlast the poll that starts it, and a later poll then returns its reports.
type Sweep struct {
	opts Options

	nodes         map[string]*node
	visiting      int
	rateUsedUntil time.Time // the visits so far have used up the rate until this time
	polls         int
	queue         *cluster.Queue          // as last seen
	mine          map[cluster.JobKey]bool // the user's running jobs in queue
	finished      chan visit
	streamed      chan []cluster.Report
	streams       map[*node]*stream
	visitors      sync.WaitGroup
	closed        chan struct{}
}

// New returns a sweep, which must be closed.
func New(opts Options) *Sweep {
	const backlog = 64
	return &Sweep{
		opts: opts, nodes: map[string]*node{}, finished: make(chan visit, opts.Concurrency), closed: make(chan struct{}),
		streams: map[*node]*stream{}, streamed: make(chan []cluster.Report, backlog),
	}
}

// Close ends the visits in progress.
func (s *Sweep) Close() error {
	close(s.closed)
	for _, f := range s.streams {
		f.stop()
	}
	s.visitors.Wait()
	return nil
}

// Poll implements the Source contract. Call it about once a second. Only a complete poll may exceed the Rate.
func (s *Sweep) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	names, err := Targets(req.Snapshot, s.opts.Visit)
	s.updateNodes(names, req.Snapshot)
	if len(names) == 0 {
		return cluster.Update{}, err
	}
	if req.Complete && req.Focus != nil {
		names = slices.DeleteFunc(names, func(name string) bool { return name != self && !slices.Contains(req.Focus, name) })
	}
	var u cluster.Update
	for len(s.finished) > 0 { // collect these first, to free their slots
		u.Reports = append(u.Reports, s.finishVisit(<-s.finished, req.Now)...)
	}
	due, round := s.due(names, req), s.roundTime(names)
	if req.OnlyJob { // this poll is repeated for as long as the job runs, so keep to the Rate on average
		due = slices.DeleteFunc(due, func(n *node) bool { return req.Now.Sub(n.visitedAt) < round })
	}
	began := time.Now()
	stamp := cluster.Origin{At: req.Now, TTL: s.ttl(round)}
	u.Reports = append(u.Reports, s.follow(ctx, req, stamp)...)

	var timeout <-chan time.Time
	if !req.Complete {
		due = s.limitRate(due, req.Now)
		timeout = time.After(500 * time.Millisecond)
	}
	due = s.start(ctx, due, stamp)
	for waiting := true; waiting && s.visiting > 0; {
		select {
		case v := <-s.finished:
			u.Reports = append(u.Reports, s.finishVisit(v, req.Now.Add(time.Since(began)))...)
			if req.Complete {
				stamp.At = req.Now.Add(time.Since(began))
				due = s.start(ctx, due, stamp)
			}
		case <-timeout:
			waiting = false
		case <-ctx.Done():
			waiting = false
		}
	}
	err = s.visitErrors(names)
	switch lag := s.lagWarning(len(names), round); {
	case lag == "" || req.Complete:
	case err == nil:
		err = cluster.Marked(cluster.ErrPartial, lag)
	default:
		err = fmt.Errorf("%w. Also, %s", err, lag)
	}
	return u, err
}

func (s *Sweep) finishVisit(v visit, now time.Time) []cluster.Report {
	s.visiting--
	v.node.finishVisit(v)
	v.node.took = now.Sub(v.node.visitedAt)
	return v.reports
}

func (s *Sweep) node(name string) *node {
	n := s.nodes[name]
	if n == nil {
		n = &node{name: name, collectors: s.opts.Collectors(), routes: []shell.Runner{s.opts.Self}}
		if name != self {
			n.routes = s.opts.Routes(name)
		}
		s.nodes[name] = n
	}
	return n
}

// start begins as many visits as there are free slots for, and returns the remaining nodes.
func (s *Sweep) start(ctx context.Context, due []*node, stamp cluster.Origin) []*node {
	for ; len(due) > 0 && s.visiting < s.opts.Concurrency; due = due[1:] {
		n := due[0]
		n.busy, n.visitedAt = true, stamp.At
		s.visiting++
		collectors := s.unfollowed(n)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.opts.Deadline)
		s.visitors.Go(func() {
			defer cancel()
			s.finished <- n.visit(ctx, collectors, stamp)
		})
		s.visitors.Go(func() {
			defer cancel()
			select {
			case <-s.closed:
			case <-ctx.Done():
			}
		})
	}
	return due
}

// visitErrors summarizes the nodes whose last visit failed.
func (s *Sweep) visitErrors(names []string) error {
	var problem string
	var sameProblem []string
	failing, readable := 0, 0
	for _, name := range names {
		n := s.nodes[name]
		if n.readable {
			readable++
		}
		if n.problem == "" {
			continue
		}
		failing++
		if problem == "" || problem == n.problem {
			problem = n.problem
			sameProblem = append(sameProblem, name)
		}
	}
	if failing == 0 {
		return nil
	}
	if sameProblem[0] == self {
		return fmt.Errorf("no scheduler was found, and no local GPU could be read (%s); name a login node with --ssh HOST, or try `gpuctl demo`", problem)
	}
	why := hostlist.Fold(sameProblem) + ": " + problem
	if others := failing - len(sameProblem); others > 0 {
		why += fmt.Sprintf(" (and errors on %s more)", textfmt.Count(others, "node"))
	}
	if readable > 0 {
		return cluster.Marked(cluster.ErrPartial, why)
	}
	return errors.New(why)
}
