package scoring

import (
	"cmp"
	"reflect"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/activity"
	"gpuctl/scoring/internal/clustermax"
	"gpuctl/scoring/internal/diagnosis"
	"gpuctl/scoring/internal/findings"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/goodput"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/scoring/internal/probes"
	"gpuctl/scoring/internal/progress"
	"gpuctl/scoring/internal/timeline"
)

// State carries data from one assessment to the next. Use the zero State for the first one. A State is never modified.
type State struct {
	memory Checkpoint
	cache  cache
}

// A Checkpoint is the part of a [State] that cannot be computed from the snapshot, such as how long each condition has been true.
// It is plain data: it has no functions, and does not point into an assessment.
type Checkpoint struct {
	findings  findings.State
	scorecard clustermax.State
	events    timeline.Log
	activity  activity.Observations
	reports   reportCache
	firstRead time.Time // when a GPU first had a reading
}

// A cache holds the last assessment's results for each node. It saves work, and changes no result.
type cache struct {
	fleet      *fleet.Fleet
	findings   findings.Cache
	thresholds Thresholds // the thresholds that those results were computed with
}

// Checkpoint returns what must be saved with the snapshot so that [Restore] can continue from s.
func (s State) Checkpoint() Checkpoint { return s.memory }

// StateOf returns a state from which [Assess] continues, with a snapshot that is no older than the checkpoint's.
func StateOf(c Checkpoint) State { return State{memory: c} }

// Restore returns the assessment and the state that [Assess] gave for a snapshot, from that state's checkpoint.
func Restore(c Checkpoint, snapshot *cluster.Snapshot, settings Settings) (*Assessment, State) {
	a, state := Assess(StateOf(c), snapshot, settings)
	state.memory = c
	return a, state
}

// Assess scores a snapshot as of its own time. Pass the State that it returns with the next snapshot of the same cluster.
// Without it, faults that take time to show are not found, and every node is scored again, whether it has changed or not.
func Assess(prev State, snapshot *cluster.Snapshot, settings Settings) (*Assessment, State) {
	next := prev.memory
	var queue sync.WaitGroup // queue wait needs nothing from the fleet
	queue.Go(func() { next.reports.updateWait(snapshot, &settings) })

	reusable := prev.cache.fleet
	if !reflect.DeepEqual(prev.cache.thresholds, settings.Thresholds) {
		reusable = nil
	}
	f := fleet.Join(snapshot, settings.numbering(), reusable)
	unchanged := f.UnchangedSince(reusable)
	a := &Assessment{
		Snapshot: snapshot, Settings: settings, Nodes: f.Nodes, Jobs: f.Jobs, Placed: f.Placed,
		fleet: f, models: f.Models(settings.GPUModels),
	}
	a.MFU = mfu.Assess(f, unchanged, a.models)
	progress.Assess(f)

	var goodputDone sync.WaitGroup // the rules only set health, which goodput does not read
	goodputDone.Go(func() {
		next.activity = next.activity.With(f, settings.Window)
		a.observed = next.activity
		a.evidence = lazyEvidence(f, next.activity)
		next.reports.updateGoodput(a)
	})
	cache := cache{fleet: f, thresholds: settings.Thresholds}
	a.Findings, next.findings, cache.findings = findings.Assess(next.findings, prev.cache.findings, f, unchanged, settings.Thresholds)
	a.GPUs = countGPUs(a)
	if a.GPUs.Read > 0 {
		next.firstRead = cmp.Or(next.firstRead, f.Now)
		a.Watched = f.Now.Sub(next.firstRead)
	}
	next.events = next.events.With(timeline.Inputs{Fleet: f, Findings: a.Findings, Rules: settings.Thresholds, Watched: a.Watched})
	goodputDone.Wait()
	queue.Wait()
	a.diagnoseRunning()
	next.activity.SetRecent(f, a.Findings)
	findings.SetOwners(a.Findings, snapshot.Claims())
	a.Goodput, a.Wait = next.reports.goodput, next.reports.wait

	next.scorecard = a.judgeScorecard(next.scorecard.Track(f, prev.cache.fleet, a.Findings), settings.ScorecardEvery)
	a.firstRead, a.findingRecords = next.firstRead, sync.OnceValue(next.events.Records)
	a.events = sync.OnceValue(func() []Event { return a.EventsSince(f.Now.Add(-settings.Window)) })
	a.absences = sync.OnceValue(func() []*Absence { return a.withOwners(timeline.Absences(f, snapshot.Repairs())) })
	a.repairs = sync.OnceValue(func() []*Absence { return listRepairs(a) })
	a.lemons = sync.OnceValue(func() []*Lemon { return rankLemons(a) })
	a.periodMFU = sync.OnceValue(func() PeriodMFU { return meanMFU(a) })
	return a, State{memory: next, cache: cache}
}

func (s *Settings) numbering() fleet.Numbering {
	switch s.GPUNumbering {
	case "index":
		return fleet.ByIndex
	case "minor":
		return fleet.ByMinor
	default:
		return fleet.Unmatched
	}
}

func lazyEvidence(f *fleet.Fleet, watched activity.Observations) func() goodput.Evidence {
	return sync.OnceValue(func() goodput.Evidence {
		return goodput.Evidence{
			Logs: f.Snapshot.Logs, Failures: diagnosis.Evidence{Endings: f.Snapshot.Endings, Past: f.Snapshot.Past, Faults: diagnosis.Faults(f)},
			Inactive: func(j *cluster.Job) []goodput.Span { return watched.Intervals(f, j) },
		}
	})
}

// judgeScorecard sets a's scorecard, and returns the next state.
func (a *Assessment) judgeScorecard(state clustermax.State, every time.Duration) clustermax.State {
	settings := &a.Settings
	in := clustermax.Inputs{
		Findings: a.Findings, Wait: a.Wait, Declared: new(settings.Declared),
		Floors: cmp.Or(settings.Floors, probes.DefaultFloors()), Benchmarks: settings.Benchmarks,
	}
	a.scorecardState, a.scorecardIsCurrent = state.Judge(a.fleet, in, every)
	a.Scorecard = a.scorecardState.Scorecard(in.Declared, a.fleet.Now)
	return a.scorecardState
}

// WithCurrentScorecard returns a with a scorecard that is judged from a's own snapshot, whatever [Settings.ScorecardEvery] is.
func (a *Assessment) WithCurrentScorecard() *Assessment {
	if a.scorecardIsCurrent {
		return a
	}
	current := *a
	current.judgeScorecard(a.scorecardState, 0)
	return &current
}

// WithUnscored returns a copy of a with another snapshot, without scoring that snapshot.
// It may differ from a's only in the parts that no score depends on: the sources' status, a job's record or policy, and a chart's data.
func (a *Assessment) WithUnscored(s *cluster.Snapshot) *Assessment {
	next := *a
	next.Snapshot, next.fleet = s, new(*a.fleet)
	next.fleet.Snapshot = s
	return &next
}
