package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A process is one gpuctl. It is the Drainer and the TaskRunner of its own executor.
type process struct {
	*action.Executor
	w       *world
	user    string
	journal *action.Journal

	// The world's lock guards these.
	killed   bool
	left     []byte // the journal as it was when the process was killed
	snapshot *cluster.Snapshot
	state    scoring.State
	latest   *scoring.Assessment
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// newProcess starts a process with a journal of its own, which has the given text.
func (w *world) newProcess(user string, journal []byte) *process {
	p := &process{w: w, user: user, journal: &action.Journal{Path: filepath.Join(w.t.TempDir(), "journal")}, snapshot: new(cluster.Snapshot)}
	expect.OK(w.t, os.WriteFile(p.journal.Path, journal, 0o600))
	p.Executor = action.New(action.Options{
		Drainer: worldDrainer{p}, Tasks: worldTasks{p}, Journal: p.journal, User: user, Now: time.Now, Sleep: sleep,
		Assessment: p.assessment, Observe: p.observe, ReadHealth: func(context.Context, []string) { p.poll() },
		SiteTests: []cluster.SiteTest{{Name: "burn"}}, SaveTests: func([]cluster.TestResult) {},
	})
	p.poll()
	return p
}

func (p *process) poll() {
	p.w.do(func() {
		u := p.w.update(p.user)
		u.Journal = p.journal.ReadIfChanged()
		p.snapshot, p.latest = p.snapshot.Merge(u), nil
	})
}

func (p *process) observe(u cluster.Update) {
	p.w.do(func() { p.snapshot, p.latest = p.snapshot.Merge(u), nil })
}

func (p *process) assessment() (a *scoring.Assessment) {
	p.w.do(func() {
		if p.latest == nil {
			settings := scoring.DefaultSettings()
			settings.ScorecardEvery = time.Hour
			p.latest, p.state = scoring.Assess(p.state, p.snapshot, settings)
		}
		a = p.latest
	})
	return a
}

// kill stops the process from having any further effect, and returns the journal that it leaves.
func (p *process) kill() (journal []byte) {
	p.w.do(func() {
		if !p.killed {
			var err error
			p.left, err = os.ReadFile(p.journal.Path)
			p.killed = true
			expect.OK(p.w.t, err)
		}
		journal = p.left
	})
	return journal
}

// call makes one request to the world. The request or its reply may be lost.
func (p *process) call(f func() error) (err error) {
	var there, back time.Duration
	var requestLost, replyLost bool
	p.w.do(func() {
		there, back = p.w.upTo(400*time.Millisecond), p.w.upTo(400*time.Millisecond)
		requestLost, replyLost = p.w.random.Float64() < p.w.flakiness, p.w.random.Float64() < p.w.flakiness
	})
	time.Sleep(there)
	p.w.do(func() {
		requestLost = requestLost || p.killed
		if !requestLost {
			err = f()
		}
	})
	time.Sleep(back)
	if requestLost || replyLost {
		return cluster.Marked(cluster.ErrUnanswered, "no answer")
	}
	return err
}

// run plans a request, executes it and finishes it, as the command does with --yes.
func (p *process) run(ctx context.Context, req cluster.Request) ([]*cluster.RepairStatus, error) {
	plan, err := p.Plan(ctx, req)
	if err != nil {
		return nil, err
	}
	results, err := p.Execute(ctx, plan)
	if err != nil && results == nil {
		return nil, err
	}
	states, finishErr := p.Finish(ctx, plan, func(*cluster.RepairStatus) {})
	return states, cmp.Or(finishErr, err)
}

type worldDrainer struct{ *process }

func (d worldDrainer) Read(context.Context, []string) ([]cluster.Machine, error) {
	var machines []cluster.Machine
	if err := d.call(func() error {
		for _, n := range d.w.nodes {
			machines = append(machines, n.Machine)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for i := range 40 { // With these, the guard of a tenth does not hide a broken limit. Nothing scores them, so they cost no time.
		machines = append(machines, clustertest.Machine(fmt.Sprint("spare", i)))
	}
	return machines, nil
}

func (worldDrainer) Commands([]cluster.Change) []string        { return nil }
func (worldDrainer) May(context.Context, cluster.Action) error { return nil }

func (d worldDrainer) Apply(_ context.Context, changes []cluster.Change) error {
	return d.call(func() error {
		for _, c := range changes {
			if c.Action == cluster.Reboot && d.w.refusesReboots {
				return errors.New("sudo refused")
			}
			d.w.apply(d.user, c)
		}
		return nil
	})
}

func (worldDrainer) RequeueCommand(*cluster.Job) string { return "requeue" }

func (d worldDrainer) ReadJob(context.Context, string) (j *cluster.Job, err error) {
	err = d.call(func() error {
		j = new(*d.w.job)
		return nil
	})
	return j, err
}

// Requeue starts the job again at once, on the same nodes.
func (d worldDrainer) Requeue(context.Context, *cluster.Job) error {
	return d.call(func() error {
		d.w.note("requeue", d.w.job.Nodes[0], "")
		d.w.job.Restarts++
		d.w.job.Start = time.Now()
		return nil
	})
}

type worldTasks struct{ *process }

func (r worldTasks) onNode(name string, f func(*worldNode) error) error {
	return r.call(func() error {
		if r.w.node(name).NotResponding {
			return errors.New("no route to host")
		}
		return f(r.w.node(name))
	})
}

func (worldTasks) Commands(cluster.Task) []string { return nil }

func (r worldTasks) Inspect(_ context.Context, node string) (found cluster.Inspection, err error) {
	err = r.onNode(node, func(n *worldNode) error {
		found.BootID = fmt.Sprint(n.boots)
		return nil
	})
	return found, err
}

func (r worldTasks) Start(_ context.Context, t cluster.Task) error {
	return r.onNode(t.Node, func(*worldNode) error { return r.w.start(r.user, t) })
}

func (r worldTasks) Status(_ context.Context, t cluster.Task) (status cluster.TaskStatus, err error) {
	err = r.onNode(t.Node, func(n *worldNode) error {
		status = *cmp.Or(n.tasks[t.ID], new(cluster.TaskStatus))
		return nil
	})
	return status, err
}

func (r worldTasks) Stop(_ context.Context, t cluster.Task) error {
	return r.onNode(t.Node, func(n *worldNode) error {
		if n.running == t.ID {
			n.endTask(cluster.TaskInterrupted)
		}
		return nil
	})
}
