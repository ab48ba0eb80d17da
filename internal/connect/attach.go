package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/server/socket"
	"gpuctl/internal/version"
)

// NoServer is the value of the setting server that turns attaching off.
const NoServer = "none"

// serverSource is the name under which the server is listed among the sources.
const serverSource = "server"

const (
	// greetTimeout is how long a connection waits for a server before it polls by itself.
	greetTimeout = 4 * time.Second
	// lookEvery is how often a running connection looks for a server that it has never found. It looks sooner for one that has stopped.
	lookEvery = time.Minute
)

// An attachment takes a connection's data from the team's server whenever that is possible, and lets it poll by itself otherwise.
type attachment struct {
	*Connection
	opts     Options
	path     string
	expected bool // the user has named the socket, or a server has answered at it

	address string // the cluster's address, as this connection's own scheduler gave it; empty if that has not been needed
	session atomic.Pointer[session]
	changed atomic.Bool // this connection has added to the user's journal
	states  nodeStates  // what this connection has changed, until the server has been told

	tried   chan struct{} // closed when the first attempt has ended
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// attach begins to look for a server. Unless the connection is a cockpit's, it returns only after the first attempt.
func (c *Connection) attach(ctx context.Context, opts Options) {
	a := c.server
	a.Connection, a.opts, a.tried = c, opts, make(chan struct{})
	a.path, a.expected = cmp.Or(c.Config.Server, socket.DefaultPath), c.Config.Server != ""
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	a.cancel = cancel
	a.running.Go(func() { a.run(lasting) })
	if !opts.longRunning {
		a.awaitFirstAttempt(ctx)
	}
}

func (a *attachment) awaitFirstAttempt(ctx context.Context) {
	select {
	case <-a.tried:
	case <-ctx.Done():
	}
}

// close sends the server the last changes, and detaches.
func (a *attachment) close() (err error) {
	switch s := a.session.Load(); {
	case s == nil:
	case !s.Operator && a.changed.Load():
		err = errNotShared
	case s.Operator:
		ctx, cancel := context.WithTimeout(context.Background(), greetTimeout)
		defer cancel()
		err = s.sendChanges(ctx)
	}
	a.cancel()
	a.running.Wait()
	return err
}

func (a *attachment) run(ctx context.Context) {
	tried := sync.OnceFunc(func() { close(a.tried) })
	defer tried()
	for pause := time.Second; ; pause = min(2*pause, lookEvery/4) {
		began := time.Now()
		err := a.attempt(ctx, tried)
		if ctx.Err() != nil {
			return
		}
		a.report(err)
		tried()
		if !a.opts.longRunning && !a.opts.reattaches {
			return
		}
		switch {
		case errors.Is(err, errUnidentified):
			pause = time.Second
		case errors.Is(err, errOtherCluster), a.isAbsent(err):
			pause = lookEvery
		case time.Since(began) > lookEvery:
			pause = time.Second
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// attempt attaches, calls attached, and returns when the session has ended.
func (a *attachment) attempt(ctx context.Context, attached func()) error {
	client, location, err := a.greet(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := a.checkCluster(ctx, &client.Hello, location); err != nil {
		return err
	}
	a.expected = true
	s := &session{attachment: a, Client: client}
	return s.run(ctx, attached)
}

// greet also returns how this connection reaches its cluster. Finding that out may take a round trip, which the first poll would need too.
func (a *attachment) greet(ctx context.Context) (client *socket.Client, location string, err error) {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	var locating sync.WaitGroup
	locating.Go(func() { location = a.Sources.Location(ctx) })
	conn, err := a.Sources.DialSocket(ctx, a.path)
	if err == nil {
		client, err = socket.Greet(ctx, conn)
	}
	locating.Wait()
	return client, location, err
}

var (
	errOtherCluster = errors.New("it serves another cluster")
	errUnidentified = errors.New("the scheduler has not said which cluster this is")
)

// checkCluster makes sure that the server has the cluster that was asked for, since an action would go to that one.
// It asks the scheduler only if the two reach their clusters in different ways.
func (a *attachment) checkCluster(ctx context.Context, h *socket.Hello, location string) error {
	if location != "" && location == h.Location {
		return nil
	}
	if a.address == "" && h.Address != "" {
		select {
		case <-a.tried: // the engine is running, and polls the scheduler by itself
		default:
			if !a.opts.longRunning {
				a.View.Once(ctx)
			}
		}
		s := a.engine.Latest().Snapshot
		if scheduler := s.Source(cluster.SchedulerRole); scheduler != nil && scheduler.LastOK.IsZero() && scheduler.State != cluster.SourceAbsent {
			return errUnidentified
		}
		a.address = s.Site.Address
	}
	if h.Address == "" || h.Address != a.address {
		return fmt.Errorf("%w, %s", errOtherCluster, h.Cluster)
	}
	return nil
}

// isAbsent reports whether an error only means that this cluster has no server, as far as anyone can tell. Most have none.
func (a *attachment) isAbsent(err error) bool {
	return !a.expected && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, cluster.ErrAbsent) || errors.Is(err, errOtherCluster))
}

// report says why the connection polls by itself.
func (a *attachment) report(err error) {
	if errors.Is(err, errUnidentified) || a.isAbsent(err) {
		a.engine.Forget(serverSource)
		return
	}
	why := err.Error()
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		why = "it is not running"
	case errors.Is(err, context.DeadlineExceeded):
		why = "it does not answer"
	case errors.Is(err, errSessionEnded):
		why = "the connection to it was lost"
	}
	a.setStatus(why + ", so gpuctl polls the cluster by itself")
}

// setStatus shows the server as a source. A problem makes it partial and not failed, since the cluster is still read.
func (a *attachment) setStatus(problem string) {
	status := cluster.SourceStatus{Name: serverSource, Role: cluster.StoreRole, Reads: "the team's server at " + a.path, State: cluster.SourceOK}
	if problem != "" {
		status.State, status.Error = cluster.SourcePartial, a.path+": "+problem
	}
	a.engine.Observe(cluster.Update{Status: &status})
}

// mismatch says why this program cannot read a server's messages.
func mismatch(h *socket.Hello) string {
	if h.Release == version.Release() {
		return "it is another build of gpuctl " + h.Release + ", so gpuctl polls the cluster by itself"
	}
	return fmt.Sprintf("it is gpuctl %s and this is %s, so gpuctl polls the cluster by itself; upgrade the older one", h.Release, version.Release())
}
