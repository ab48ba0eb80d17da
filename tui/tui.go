// Package tui is the cockpit. It does no I/O of its own: it reads the latest
// assessment from a [Cluster], and changes nodes only through an [Executor].
package tui

import (
	"context"
	"errors"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A Cluster is what the cockpit shows. None of its methods may block.
type Cluster interface {
	// Latest returns the newest assessment, which is never nil.
	Latest() *scoring.Assessment
	// Changed has a value whenever Latest has something new.
	Changed() <-chan struct{}
	// Now returns the cluster's time.
	Now() time.Time
	// Trend returns n values of a series over the span that ends at upTo. A gap is NaN.
	Trend(key cluster.SeriesKey, upTo time.Time, span time.Duration, n int) []float64
	// Plot is told what is being plotted, or nil if nothing is.
	Plot(p *cluster.Plot)
	// Focus is told which nodes are on screen.
	Focus(nodes []string)
	// Open is told which job's page is shown, or "" if none is.
	Open(job string)
	// Enter is told that the user agrees to a job step that reads the job's GPUs. An empty id ends the step.
	Enter(job string)
	// Probe is told whether the scorecard is shown, and Reprobe asks for its probes to be run again.
	Probe(wanted bool)
	Reprobe()
	// Refresh asks for everything to be read again soon.
	Refresh()
}

// A Comparer is a [Cluster] that can read the log of a second job. With any other, a comparison has only what is already known of that job.
type Comparer interface {
	// Compare is told which job is shown beside the open one, or "" if none is.
	Compare(job string)
}

// An Executor changes nodes, and refuses what may not be done.
type Executor interface {
	// Offers reports whether the scheduler supports an action. It does not block.
	Offers(action cluster.Action) bool
	// Plan checks a request against the cluster, and changes nothing.
	Plan(ctx context.Context, req cluster.Request) (cluster.Plan, error)
	// Reword returns the plan with another reason. It does not block.
	Reword(plan cluster.Plan, reason string) cluster.Plan
	// Execute carries a plan out.
	Execute(ctx context.Context, plan cluster.Plan) ([]cluster.Result, error)
	// Finish runs the rest of a repair whose plan has been executed. It blocks until each node has returned or needs a person,
	// or until ctx ends. Other methods may be called meanwhile.
	Finish(ctx context.Context, plan cluster.Plan, report func(*cluster.RepairStatus)) ([]*cluster.RepairStatus, error)
	// Snooze snoozes a finding, or ends its snooze.
	Snooze(s cluster.SnoozeRequest) error
}

// A Claimer is an [Executor] that records who is working on what. With any other, the cockpit only shows claims and notes.
type Claimer interface {
	// User returns the name under which the user's claims are recorded. It does not block.
	User() string
	// Claim makes a claim or ends one, and returns a sentence that says what was done.
	Claim(req cluster.ClaimRequest) (string, error)
	// AddNote writes a note on a node.
	AddNote(node, text string) error
}

// A Seat is the cockpit's connection to one cluster.
type Seat struct {
	Cluster  Cluster
	Executor Executor
	ReadOnly bool     // hides the keys that make changes, and refuses shells; the executor refuses the changes
	Launcher Launcher // nil where there is no cluster to log in to

	// LastLooked returns when the user last had this cluster open. It returns zero if they never did, or until that is known.
	// It must not block, and may be nil.
	LastLooked func() time.Time
}

// Options configure the cockpit. They need a Cluster, an Executor and a Theme.
type Options struct {
	Seat
	Look
	Controls

	Fleet      Fleet // nil unless there are several clusters; Cluster's site must then have one of its names
	FleetFirst bool  // the cockpit starts on the list of clusters

	Player   Player   // nil unless this is a replay
	Workshop Workshop // nil unless this is the demo
	Tour     bool     // the workshop begins with the tour

	Remote    *Remote                // nil to use the terminal of this process
	Borrowers <-chan tea.ExecCommand // programs that need the terminal; the cockpit runs each when it arrives; may be nil
}

// Run shows the cockpit on the terminal until the user quits or ctx ends. Neither of those is an error.
// Run handles no signals, and does not wait for an action that is still running.
func Run(ctx context.Context, opts Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m, err := newModel(ctx, opts, time.Now)
	if err != nil {
		return err
	}
	options := append(opts.programOptions(), tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFilter(withoutPasteMarks))
	if opts.Remote != nil {
		options = append(options, opts.Remote.programOptions()...)
	}
	p := tea.NewProgram(m, options...)
	if opts.Remote != nil {
		go opts.Remote.followSize(ctx, p)
	}
	go handOverTerminal(ctx, p, opts.Borrowers)
	_, err = p.Run()
	if err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("run the cockpit: %w", err)
	}
	return nil
}

// withoutPasteMarks drops the messages for the start and the end of a paste.
// The start message could cause a frame, which would delay the frame that shows the pasted text.
func withoutPasteMarks(_ tea.Model, msg tea.Msg) tea.Msg {
	switch msg.(type) {
	case tea.PasteStartMsg, tea.PasteEndMsg:
		return nil
	default:
		return msg
	}
}

// handOverTerminal runs each program that arrives with the terminal, until ctx ends.
func handOverTerminal(ctx context.Context, p *tea.Program, programs <-chan tea.ExecCommand) {
	for {
		select {
		case program := <-programs:
			p.Send(tea.Exec(program, nil)())
		case <-ctx.Done():
			return
		}
	}
}
