package connect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/engine"
	"gpuctl/internal/server/socket"
)

var errSessionEnded = errors.New("the session has ended")

// startTimeout is how long a server that has greeted a client may take to begin sending its state.
const startTimeout = 10 * time.Second

// A session is the time for which a connection is attached to a server.
type session struct {
	*attachment
	*socket.Client

	patience *time.Timer // ends the session if the server does not begin to send
	shared   []string    // the names of the sources that the server reads for this connection

	mu       sync.Mutex        // held while entries are copied
	have     action.EntrySet   // the journal entries that the server has
	unstored []json.RawMessage // those of them that could not be written to the own journal yet
}

// run calls attached once the connection shows the server's state, and returns when the connection to the server is lost.
func (s *session) run(ctx context.Context, attached func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.patience = time.AfterFunc(startTimeout, func() { cancel(context.DeadlineExceeded) })
	defer s.patience.Stop()
	group, ctx := errgroup.WithContext(ctx)
	defer func() {
		s.session.Store(nil)
		s.pollByItself()
	}()
	receive, err := s.start(ctx, group)
	if err != nil {
		cancel(err)
		_ = group.Wait() // it failed with the same connection
		return context.Cause(ctx)
	}
	s.patience.Stop()
	attached()
	group.Go(receive)
	return fmt.Errorf("%w: %w", errSessionEnded, group.Wait())
}

func (s *session) pollByItself() {
	s.engine.Forget(s.shared...)
	s.engine.Pause()
}

// start takes over the server's journal and state. It returns the function that receives the updates.
// A server of another release shares only its journal.
func (s *session) start(ctx context.Context, group *errgroup.Group) (receive func() error, err error) {
	if s.Compatible() {
		s.engine.SetTime(s.Now)
	}
	if s.Operator {
		if err := s.shareJournal(ctx, group); err != nil {
			return nil, err
		}
	}
	s.session.Store(s)
	if !s.Compatible() {
		s.setStatus(mismatch(&s.Hello))
		return func() error { return s.Wait(ctx) }, nil
	}
	if s.opts.journalOnly || !s.Operator && !s.needsReadings() {
		s.setStatus("")
		return func() error { return s.Wait(ctx) }, nil
	}
	next, err := s.Stream(ctx, s.opts.longRunning)
	if err != nil {
		return nil, err
	}
	s.patience.Stop() // the checkpoint is on its way, and a slow link may need a while for it
	receiveOne := func() error {
		m, err := next()
		if err == nil {
			s.apply(m)
		}
		return err
	}
	if err := receiveOne(); err != nil {
		return nil, fmt.Errorf("%w: %w", errSessionEnded, err)
	}
	s.setStatus("")
	if s.Operator && s.opts.longRunning {
		group.Go(func() error { return s.sendFocus(ctx) })
		if s.history != nil && s.HasHistory {
			group.Go(func() error {
				s.history.shareSightings(ctx, s)
				return nil
			})
		}
	}
	return func() error {
		for {
			if err := receiveOne(); err != nil {
				return err
			}
		}
	}, nil
}

func (s *session) apply(m *socket.Message) {
	switch u := m.Update; {
	case m.Checkpoint != nil:
		s.follow(m.Checkpoint)
	case m.Charts != nil:
		s.engine.SetCharts(m.Charts)
	case u == nil:
	case !s.Operator && u.Status != nil:
		s.applyOwnReadings(u)
	case u.Status == nil || slices.Contains(s.shared, u.Status.Name):
		if u.Site != nil {
			u.Site = new(s.ownSite(*u.Site))
		}
		s.engine.Observe(*u)
	}
}

// follow takes over the server's state, and pauses the sources that the server reads for this connection.
func (s *session) follow(c *engine.Checkpoint) {
	snapshot := c.Snapshot
	snapshot.Site = s.ownSite(snapshot.Site)
	snapshot.Sources = slices.DeleteFunc(snapshot.Sources, func(source cluster.SourceStatus) bool { return !s.takes(source, snapshot) })
	// Each cockpit would otherwise ask the scheduler where every failed job wrote its log.
	if own := s.engine.Latest().Snapshot.Source(cluster.FailureRole); own != nil && s.opts.longRunning {
		snapshot.Sources = append(snapshot.Sources, cluster.SourceStatus{
			Name: own.Name, Role: own.Role, Reads: "nothing, because the server's history has the causes of failures", State: cluster.SourceIdle,
		})
	}
	for _, source := range snapshot.Sources {
		s.shared = append(s.shared, source.Name)
	}
	s.engine.Follow(c)
}

// takes reports whether the connection takes a source's data from the server, and does not poll it.
func (s *session) takes(source cluster.SourceStatus, snapshot *cluster.Snapshot) bool {
	if slices.Contains(s.opts.ownRoles, source.Role) || source.State == cluster.SourceLoading && !s.opts.longRunning {
		return false
	}
	// The other schedulers' sources also serve a job's details, from what they have polled.
	slurm := snapshot.Site.Scheduler == "slurm"
	switch wider := s.opts.Window > s.Window; source.Role {
	case cluster.SchedulerRole:
		return slurm
	case cluster.AccountingRole:
		return slurm && !wider
	case cluster.HistoryRole, cluster.StoreRole:
		return !wider
	case cluster.TelemetryRole: // this user may be able to read what the server's account cannot
		blind := source.State == cluster.SourceAbsent || source.State == cluster.SourceFailed
		return !blind && (s.opts.longRunning || !s.isStarting(snapshot))
	default:
		return true
	}
}

// isStarting reports whether the server is still on its first round of the nodes. A report does not wait for the rest.
func (s *session) isStarting(snapshot *cluster.Snapshot) bool {
	const longestRound = 5 * time.Minute
	return s.Now.Sub(s.Started) < longestRound && slices.ContainsFunc(snapshot.Nodes, func(n *cluster.Node) bool {
		return len(n.Reads) == 0 && n.InService() && !n.Off && (n.GPUsTotal > 0 || snapshot.Site.Scheduler == "")
	})
}

// ownSite returns the server's site as this connection's own scheduler would have described it.
func (s *session) ownSite(site cluster.Site) cluster.Site {
	site.Name, site.User, site.Operator = s.clusterName(), s.User, true
	site.Remote = ""
	if asked := s.Config.Slurm.Cluster; asked != "" {
		site.Remote = site.NativeName
	}
	return site
}

// clusterName returns this connection's name for the cluster, which the server may know by another.
func (s *session) clusterName() string {
	if s.Address == "" { // there is no scheduler to name it
		return s.engine.Latest().Snapshot.Site.Name
	}
	return cmp.Or(s.Config.Cluster, s.Cluster)
}

// needsReadings reports whether a user who is not an operator would otherwise read only the nodes of their own jobs, or none.
func (s *session) needsReadings() bool {
	return s.Config.Prometheus.URL == "" && !visitsAllNodes(s.Config, s.opts)
}

// applyOwnReadings lets the server's readings of the user's jobs stand in for the user's own visits to the nodes.
func (s *session) applyOwnReadings(u *cluster.Update) {
	const sweep = "nodes"
	u.Status.Name = sweep
	s.shared = []string{sweep}
	if u.Status.State == cluster.SourceAbsent {
		s.pollByItself()
		return
	}
	s.engine.Pause(s.shared...)
	s.engine.Observe(*u)
}

// sendFocus tells the server which nodes are on screen, until ctx ends.
func (s *session) sendFocus(ctx context.Context) error {
	var sent []string
	for s.View.Sleep(ctx, time.Second) {
		// The server refuses an account that asks too often. The next try is soon enough.
		if nodes := s.View.Focused(); !slices.Equal(nodes, sent) && s.Focus(ctx, nodes) == nil {
			sent = nodes
		}
	}
	return ctx.Err()
}
