package store

import (
	"cmp"
	"math"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

// A JobChange is what has been learnt of an attempt since the last save.
type JobChange struct {
	// The MFU of the summary is from the job's log or model. It is added to the stored mean, like Counters.
	*cluster.JobSummary
	Counters Mean // the MFU from the GPUs' counters, weighted by seconds
	SeenAt   time.Time
}

// A Mean is a weighted mean. The zero Mean has no value.
type Mean struct{ Value, Weight float64 }

func (m *Mean) add(value, weight float64) {
	if weight > 0 {
		m.Weight += weight
		m.Value += (value - m.Value) * weight / m.Weight
	}
}

// A storedFailure is the JSON of a [cluster.Failure]. It has no field for text from a log.
type storedFailure struct {
	Kind           cluster.FailureKind `json:"kind"`
	Cause          string              `json:"cause"`
	Advice         string              `json:"advice"`
	Nodes          []string            `json:"nodes,omitempty"`
	Ranks          []int               `json:"ranks,omitempty"`
	Infrastructure bool                `json:"infrastructure,omitempty"`
	NodesAtFault   bool                `json:"nodes_at_fault,omitempty"`
	ExitCode       int                 `json:"exit_code,omitempty"`
}

// saveJob keeps the end that one run has seen, when another still has the job as running. A mean that covers the whole
// attempt replaces the stored one.
const saveJob = `INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
	sampled = max(sampled, excluded.sampled),
	state = iif(excluded.ended > 0 OR ended = 0, excluded.state, state),
	ended = max(ended, excluded.ended),
	seen = coalesce(nullif(max(ended, excluded.ended), 0), max(seen, excluded.seen)),
	gpu_model = iif(gpu_model = '', excluded.gpu_model, gpu_model),
	counters_mfu = coalesce((counters_mfu * counters_seconds + excluded.counters_mfu * excluded.counters_seconds)
		/ (counters_seconds + excluded.counters_seconds), 0),
	counters_seconds = counters_seconds + excluded.counters_seconds,
	log_mfu = iif(excluded.ended > 0 AND excluded.log_seconds > 0, excluded.log_mfu,
		coalesce((log_mfu * log_seconds + excluded.log_mfu * excluded.log_seconds) / (log_seconds + excluded.log_seconds), 0)),
	log_seconds = iif(excluded.ended > 0, max(log_seconds, excluded.log_seconds), log_seconds + excluded.log_seconds),
	log_basis = iif(excluded.log_basis = '', log_basis, excluded.log_basis),
	failure = iif(excluded.failure = '', failure, excluded.failure)`

func (t *txn) saveJobs(changes []JobChange) {
	const savePause = `INSERT INTO job_pauses VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ended = max(ended, excluded.ended)`
	for _, c := range changes {
		j, failure := c.Job, ""
		if f := c.Failure; f != nil {
			failure = t.encode(storedFailure{f.Kind, f.Cause, f.Advice, f.Nodes, f.Ranks, f.Infrastructure, f.NodesAtFault, f.ExitCode})
		}
		unmeasured := t.unmeasuredSeconds(c)
		t.exec(saveJob, j.Key.Submit, j.Key.ID, j.Key.Scheduler, j.ID, j.Name, j.User, j.Account, j.Partition, j.State, j.GPUs,
			strings.Join(j.Nodes, ","), millis(j.Start), millis(j.End), millis(cmp.Or(j.End, c.SeenAt)), millis(c.SeenAt), c.GPUModel,
			c.Counters.Value, min(c.Counters.Weight, unmeasured), c.MFUPercent, min(c.MFUOver.Seconds(), unmeasured), c.MFUBasis, failure)
		for stalled, spans := range [][]cluster.Span{c.Idle, c.Stalled} {
			for _, s := range spans {
				t.exec(savePause, j.Key.Submit, j.Key.ID, j.Key.Scheduler, stalled, millis(s.From), millis(s.To), j.User)
			}
		}
	}
}

// unmeasuredSeconds returns the most that a running job's samples may stand for. Another run may have measured part of their time.
func (t *txn) unmeasuredSeconds(c JobChange) float64 {
	if c.SeenAt.IsZero() {
		return math.Inf(1)
	}
	var sampled time.Time
	key := c.Job.Key
	t.one(`SELECT sampled FROM jobs WHERE submitted = ? AND raw_id = ? AND scheduler = ?`, []any{key.Submit, key.ID, key.Scheduler}, scanTime{&sampled})
	return max(0, c.SeenAt.Sub(sampled).Seconds())
}

// A jobLoader collects summaries from several queries. In each, ?1 is the user, or "" for all users.
type jobLoader struct {
	*txn
	user string
	jobs map[cluster.JobKey]*cluster.JobSummary
	key  cluster.JobKey // of the current row
}

func (t *txn) loadJobs(q Query, from time.Time) map[cluster.JobKey]*cluster.JobSummary {
	l := &jobLoader{txn: t, user: q.User, jobs: map[cluster.JobKey]*cluster.JobSummary{}}
	l.loadFailures(`seen >= ?2`, millis(from))
	l.loadPauses(`ended >= ?2`, millis(from))
	if q.AllJobs {
		l.loadFigures(`seen >= ?2`, millis(from))
	}
	if q.Job != "" {
		// The tasks of the array 12 have ids from "12_" up to "12`", and the parts of a heterogeneous job from "12+" up to "12,".
		const named = "(id = ?2 OR id > ?2 || '_' AND id < ?2 || '`' OR id > ?2 || '+' AND id < ?2 || ',')"
		l.loadFailures(named, q.Job)
		l.loadFigures(named, q.Job)
		l.loadPauses(`(submitted, raw_id, scheduler) IN (SELECT submitted, raw_id, scheduler FROM jobs WHERE id = ?2) AND ended < ?3`, q.Job, millis(from))
		l.loadAttempts(q.Job)
	}
	return l.jobs
}

// load calls row with the summary of each row that a condition selects.
func (l *jobLoader) load(columns, table, condition string, args []any, row func(*cluster.JobSummary), dest ...any) {
	query := `SELECT submitted, raw_id, scheduler, ` + columns + ` FROM ` + table + ` WHERE (?1 = '' OR user = ?1) AND ` + condition
	l.each(query, append([]any{l.user}, args...), func() {
		if l.jobs[l.key] == nil {
			l.jobs[l.key] = new(cluster.JobSummary)
		}
		row(l.jobs[l.key])
	}, append([]any{&l.key.Submit, &l.key.ID, &l.key.Scheduler}, dest...)...)
}

func (l *jobLoader) loadFailures(condition string, args ...any) {
	var text string
	decoded := map[string]*cluster.Failure{} // many jobs fail alike
	l.load(`failure`, `jobs`, `failure != '' AND `+condition, args, func(s *cluster.JobSummary) {
		s.Failure = decoded[text]
		if s.Failure != nil {
			return
		}
		var f storedFailure
		l.decode([]byte(text), &f)
		s.Failure = &cluster.Failure{
			Kind: f.Kind, Cause: f.Cause, Advice: f.Advice, Nodes: f.Nodes, Ranks: f.Ranks,
			Infrastructure: f.Infrastructure, NodesAtFault: f.NodesAtFault, ExitCode: f.ExitCode,
			Notes: []string{"This cause comes from gpuctl's history."},
		}
		decoded[text] = s.Failure
	}, &text)
}

func (l *jobLoader) loadPauses(condition string, args ...any) {
	var stalled bool
	var span cluster.Span
	l.load(`stalled, started, ended`, `job_pauses`, condition, args, func(s *cluster.JobSummary) {
		if stalled {
			s.Stalled = append(s.Stalled, span)
		} else {
			s.Idle = append(s.Idle, span)
		}
	}, &stalled, scanTime{&span.From}, scanTime{&span.To})
}

// loadFigures prefers the MFU from the log, as a running job does, unless that covers less than half of what the counters do.
func (l *jobLoader) loadFigures(condition string, args ...any) {
	var model, basis string
	var counters, logged Mean
	l.load(`gpu_model, counters_mfu, counters_seconds, log_mfu, log_seconds, log_basis`, `jobs`, condition, args, func(s *cluster.JobSummary) {
		s.GPUModel = model
		best := logged
		s.MFUBasis = basis
		if logged.Weight < counters.Weight/2 {
			best, s.MFUBasis = counters, scoring.MFUBasisCounters
		}
		s.MFUPercent, s.MFUOver = best.Value, time.Duration(best.Weight*float64(time.Second))
	}, &model, &counters.Value, &counters.Weight, &logged.Value, &logged.Weight, &basis)
}

func (l *jobLoader) loadAttempts(id string) {
	var j cluster.Job
	var nodes string
	var seen time.Time
	l.load(`id, name, user, account, partition, state, gpus, nodes, started, ended, seen`, `jobs`, `id = ?2`, []any{id}, func(s *cluster.JobSummary) {
		s.Job = new(j)
		s.Job.Key, s.Job.Submit, s.Job.Nodes = l.key, time.Unix(l.key.Submit, 0), strings.FieldsFunc(nodes, func(r rune) bool { return r == ',' })
		if j.End.IsZero() {
			s.Job.State, s.Job.End = cluster.Ended, seen
		}
	}, &j.ID, &j.Name, &j.User, &j.Account, &j.Partition, &j.State, &j.GPUs, &nodes, scanTime{&j.Start}, scanTime{&j.End}, scanTime{&seen})
}
