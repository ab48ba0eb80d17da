package engine

import (
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A Subscription is one viewer's access to an engine: a cockpit's, a report's or the exporter's.
// It is safe for concurrent use. Only Once, Again and Watch block.
type Subscription struct {
	engine  *Engine
	changed chan struct{}

	mu       sync.Mutex
	interest interest
	latest   *scoring.Assessment // nil until Latest is called after a change
}

// An interest is what one viewer is looking at.
type interest struct {
	focus     []string
	job       string
	otherJob  string // compared with job
	waiting   bool   // for job to end
	stepJob   string
	plot      *cluster.Plot
	scorecard bool
	endedJobs bool
}

// Subscribe adds a viewer. Close the subscription if the engine runs on without that viewer.
func (e *Engine) Subscribe() *Subscription {
	s := &Subscription{engine: e, changed: make(chan struct{}, 1)}
	e.viewers.add(s)
	return s
}

// Close removes the viewer. Sources are no longer asked for what only it was looking at.
func (s *Subscription) Close() { s.engine.viewers.remove(s) }

// Latest returns the newest assessment, with the details that this viewer has asked for.
func (s *Subscription) Latest() *scoring.Assessment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		s.latest = s.engine.published.Load().seenBy(s.interest)
	}
	return s.latest
}

// Changed has a value whenever Latest may return something new. It is for one reader.
func (s *Subscription) Changed() <-chan struct{} { return s.changed }

func (s *Subscription) notify() {
	s.mu.Lock()
	s.latest = nil
	s.mu.Unlock()
	signal(s.changed)
}

// Now returns the cluster's time.
func (s *Subscription) Now() time.Time { return s.engine.Now() }

// Trend returns n values of a figure over the span up to a time, with NaN for gaps.
func (s *Subscription) Trend(key cluster.SeriesKey, upTo time.Time, span time.Duration, n int) []float64 {
	values := trend(s.engine.history, key, upTo, span, n)
	s.engine.Latest().Snapshot.Past.Fill(values, key, upTo, span)
	return values
}

// Focus names the nodes on this viewer's screen. They are read first and most often.
func (s *Subscription) Focus(nodes []string) { s.update(func(in *interest) { in.focus = nodes }) }

// Open names the job whose page or report is open, or none with "". Its details are read at once.
func (s *Subscription) Open(job string) {
	if before := s.update(func(in *interest) { in.job = job }); before.job != job {
		s.engine.wake(cluster.DetailRole)
	}
}

// Compare names a job that is shown beside the open one, or none with "". Its log is read as the open job's is.
func (s *Subscription) Compare(job string) {
	if before := s.update(func(in *interest) { in.otherJob = job }); before.otherJob != job {
		s.engine.wake(cluster.DetailRole)
	}
}

// Wait says whether this viewer only waits for the open job. If every viewer does, sources may leave out the other jobs.
func (s *Subscription) Wait(waiting bool) { s.update(func(in *interest) { in.waiting = waiting }) }

// ListEndedJobs says that this viewer's report lists the jobs that have ended.
func (s *Subscription) ListEndedJobs() { s.update(func(in *interest) { in.endedJobs = true }) }

// Enter records that the user agrees to run a step inside one of their jobs. With "" it ends that step.
func (s *Subscription) Enter(job string) { s.update(func(in *interest) { in.stepJob = job }) }

// Plot says what is being plotted, or with nil that nothing is. Its past is then read from the site's monitoring.
func (s *Subscription) Plot(p *cluster.Plot) { s.update(func(in *interest) { in.plot = p }) }

// Probe says whether this viewer shows the scorecard. Probes run only while some viewer does.
func (s *Subscription) Probe(wanted bool) {
	if before := s.update(func(in *interest) { in.scorecard = wanted }); wanted && !before.scorecard {
		s.engine.wake(cluster.ProbeRole, cluster.HistoryRole)
	}
}

// Reprobe asks for every probe to run again, however recent its result is.
func (s *Subscription) Reprobe() { s.engine.reprobeAt.Store(new(s.Now())) }

// Refresh asks every source to poll as soon as it may.
func (s *Subscription) Refresh() {
	for _, p := range s.engine.pollers {
		signal(p.wake)
	}
}

// update changes the viewer's interest, and returns it as it was before.
func (s *Subscription) update(change func(*interest)) (before interest) {
	s.mu.Lock()
	before = s.interest
	change(&s.interest)
	after := s.interest
	s.mu.Unlock()

	if before.job != after.job || !samePlot(before.plot, after.plot) {
		// The new details may be here already, from another viewer or from a recording.
		p := s.engine.published.Load()
		if p.seenBy(before) != p.seenBy(after) {
			s.notify()
		}
	}
	return before
}

func samePlot(a, b *cluster.Plot) bool {
	return a == b || a != nil && b != nil && a.Subject == b.Subject && a.Span == b.Span
}

// Focused returns what [Subscription.Focus] was last given.
func (s *Subscription) Focused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.interest.focus
}
