// Package sources holds the contracts between gpuctl and the systems that it
// reads and changes, and opens the ones that are configured.
//
// Sources report observations, never verdicts.
package sources

import (
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"slices"
	"time"

	"gpuctl/cluster"
)

// A Source reads one system. It never changes anything.
type Source interface {
	// Poll is never called concurrently, and returns soon after ctx ends. It
	// may return a partial Update together with an error. The error is shown to
	// the operator as it is, so it gives the cause and the fix; it matches
	// [cluster.ErrAbsent] where the system is not installed.
	Poll(ctx context.Context, want cluster.PollRequest) (cluster.Update, error)
}

// A Drainer changes whether nodes accept work. It is safe for concurrent use. It does no safety checks: those and the journal
// belong to the executor that calls it.
type Drainer interface {
	// Read asks the scheduler for the named nodes now, or for all if nodes is nil.
	Read(ctx context.Context, nodes []string) ([]cluster.Machine, error)
	// Commands returns what Apply would run, for a person to read.
	Commands(changes []cluster.Change) []string
	// Apply makes the changes, and does not retry. It need not be atomic. An error does not prove that nothing changed: only a
	// Read does. After a timeout, or an error that matches [cluster.ErrUnanswered], the change may take effect even after that
	// Read.
	Apply(ctx context.Context, changes []cluster.Change) error
	// May returns an error if this user's Drain or Reboot would be refused. It changes nothing.
	May(ctx context.Context, action cluster.Action) error
}

// A Vetter is a Drainer that cannot make every change, or whose changes can have side effects.
type Vetter interface {
	// Vet checks changes against the latest Read, and does no I/O. Its error says why the changes cannot be made here, and
	// what to do instead.
	Vet(changes []cluster.Change) (warnings []string, err error)
}

// An Evictor is a Drainer that can also evict the workloads on a node.
type Evictor interface {
	// Evictions lists the workloads that must leave the nodes and have not started to. Each says whether its eviction would be
	// refused now. It changes nothing.
	Evictions(ctx context.Context, nodes []string) ([]cluster.Eviction, error)
	// EvictCommand returns what Evict would do, for a person to read.
	EvictCommand(e cluster.Eviction) string
	// Evict makes one request, and never overrides a refusal. As with Apply, only a later call of Evictions shows the outcome.
	Evict(ctx context.Context, e cluster.Eviction) error
}

// A Requeuer is a Drainer that can also put a running job back in the queue.
type Requeuer interface {
	// ReadJob asks the scheduler for one job now, by the id that users write.
	ReadJob(ctx context.Context, id string) (*cluster.Job, error)
	// RequeueCommand returns what Requeue would run, for a person to read.
	RequeueCommand(j *cluster.Job) string
	// Requeue makes one request. As with Apply, only a later ReadJob shows the outcome.
	Requeue(ctx context.Context, j *cluster.Job) error
}

// A Canceller is a Drainer that can also end a job for good.
type Canceller interface {
	// ReadToCancel asks the scheduler for one job now, which may have ended. It fails if cancelling that id could end other jobs too.
	// Its error matches [cluster.ErrNoJob] if the scheduler does not list the job.
	ReadToCancel(ctx context.Context, id string) (*cluster.Job, error)
	// CancelCommand returns what Cancel would run, for a person to read.
	CancelCommand(j *cluster.Job) string
	// Cancel makes one request. As with Apply, only a later ReadToCancel shows the outcome.
	Cancel(ctx context.Context, j *cluster.Job) error
}

// A TaskRunner runs the scripts that test or change a node. It is safe for concurrent use. It does no safety checks: those and
// the journal belong to the executor that calls it. An error matches [cluster.ErrNoAccess] if the node refuses the login.
type TaskRunner interface {
	// Inspect says what the login can do on a node. It changes nothing.
	Inspect(ctx context.Context, node string) (cluster.Inspection, error)
	// Commands returns the main commands of a task, for a person to read.
	Commands(t cluster.Task) []string
	// Start starts a task and returns at once. It does nothing if the node has already started a task with that ID.
	// An error does not prove that the task did not start: only Status does.
	Start(ctx context.Context, t cluster.Task) error
	// Status says how far a task has come. Any process may ask, at any later time.
	Status(ctx context.Context, t cluster.Task) (cluster.TaskStatus, error)
	// Stop ends a task if it is running.
	Stop(ctx context.Context, t cluster.Task) error
}

// A CommandRunner is a TaskRunner that can also run a user's command on a node, and wait for it.
type CommandRunner interface {
	// RunCommand runs shell code at most once, as the user of the login. It kills the command at the time limit, and keeps the
	// first maxBytes of its output. An error means that there is no result. It matches [cluster.ErrUnanswered] if the login worked.
	RunCommand(ctx context.Context, node, command string, limit time.Duration, maxBytes int) (cluster.CommandRun, error)
}

// A Workshop is a simulated cluster for training. None of its methods blocks: a request takes effect at the next poll, and the
// exercise's Message reports the result.
type Workshop interface {
	// Exercise returns the latest exercise, or nil before the first. It must not be changed.
	Exercise() *cluster.Exercise
	// Faults lists the names that Inject accepts. Inject breaks something and begins a new exercise.
	Faults() []string
	Inject(fault string) error
	// Contacts lists the names that Call accepts. Call asks that contact to fix the faults that they are responsible for.
	Contacts() []string
	Call(contact string) error
	// Conclude asks for the debrief, whether or not the incident is over.
	Conclude()
}

// A Feed is a source and how to run it.
type Feed struct {
	Source   Source
	Name     string
	Role     cluster.Role
	Reads    string // what it provides, in a few words
	Interval time.Duration
	Timeout  time.Duration // for one poll
}

// A Set is everything that is open for one cluster.
type Set struct {
	Mode    cluster.Mode
	Name    string // the cluster's name until a source reports one
	Feeds   []Feed
	Drainer Drainer    // nil without a scheduler
	Tasks   TaskRunner // nil if gpuctl does not log in to the nodes

	// Login, if not nil, returns the command line of an interactive shell on a node.
	Login    func(node string) []string
	Workshop Workshop // nil unless this is the demo

	// DialSocket connects to a Unix socket on the login node, or else on this machine. Its error matches [fs.ErrNotExist] if there is none,
	// and [cluster.ErrAbsent] if the login node could not be asked.
	// Location returns a text that two sets on that machine share only if they read the same cluster, or "" if that takes the scheduler to tell.
	// Both are nil in the demo.
	DialSocket func(ctx context.Context, path string) (net.Conn, error)
	Location   func(ctx context.Context) string
	// Operators, if not nil, asks the scheduler for the names of the users who operate or administer the cluster.
	Operators func(ctx context.Context) ([]string, error)

	// Past, if not nil, yields earlier updates, oldest first. The caller must consume all of them before it polls any feed. An
	// update with no time is part of the next update.
	Past iter.Seq[cluster.Update]

	closers []io.Closer
}

// Close stops everything that the set started, locally and on the cluster. No poll may be in progress.
func (s *Set) Close() error {
	var errs []error
	for _, c := range slices.Backward(s.closers) {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
