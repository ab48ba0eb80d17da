// Package pending says in plain words why a job waits, and where a new one would find room.
//
// The scheduler's reason names only the first obstacle that it found in its last pass.
// So an explanation always starts from that reason, and never from the numbers alone.
package pending

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// An Outlook says whether a wait can end without anyone acting.
type Outlook uint8

// The outlooks.
const (
	Uncertain Outlook = iota
	Clears
	Stuck
)

// An Explanation says why one job waits. Its sentences are always set.
// Its figures, except for Places, are set only if the job's policy has been read.
type Explanation struct {
	Job *cluster.Job

	Why     string
	Outlook Outlook
	Until   string // what ends the wait
	Advice  string // what the owner can do

	Limits []Hit // the limits of the kind that the reason names
	// Places returns the job's rank in each of its partitions. It scans the whole queue.
	// It returns nothing if the job is not eligible, or if other users' jobs are hidden.
	Places func() []Place

	// Policy is nil until this job's policy has been read.
	Policy   *cluster.Policy
	Stale    bool      // the policy is out of date
	Forecast time.Time // the expected start from the policy; zero if that time has passed or the job is stuck
}

// Explain returns nil unless the job is pending.
func Explain(s *cluster.Snapshot, j *cluster.Job) *Explanation {
	if j.State != cluster.Pending {
		return nil
	}
	e := &Explanation{Job: j, Places: sync.OnceValue(func() []Place { return places(s, j) })}
	if p := s.Policy; p != nil && p.Job == j.Key {
		e.Policy, e.Stale = p, !p.Origin.Fresh(s.Time)
	}

	w, known := wordingFor(j.Reason)
	kind, limited := limitKindOf(j.Reason)
	switch {
	case known:
	case limited:
		w = kind.wording(j)
	default:
		w = wording{
			why:    "The scheduler gives the reason as: " + j.Reason,
			until:  "gpuctl does not know this reason.",
			advice: "If this continues, ask an administrator.",
		}
	}
	if limited && e.Policy != nil {
		e.Limits = kind.hits(e.Policy)
		w = kind.refine(w, e.Limits)
	}
	if w.outlook == Stuck && e.mayApplyToOnePartition() {
		w.outlook, w.until = Uncertain, "This may be true of only one of its partitions, and it can still start in another."
	}
	e.Why, e.Outlook, e.Until, e.Advice = w.why, w.outlook, w.until, strings.ReplaceAll(w.advice, "{job}", commandID(j))
	if s.Site.Remote != "" { // without -M, the command would change the job with that id on another cluster
		e.Advice = strings.ReplaceAll(e.Advice, "`scontrol ", "`scontrol -M "+s.Site.Remote+" ")
	}
	if j.Eligible.After(s.Time) {
		e.Why += " It becomes eligible in " + textfmt.Duration(j.Eligible.Sub(s.Time)) + "."
	}
	if e.Policy != nil && e.Outlook != Stuck && e.Policy.Forecast.After(s.Time) {
		e.Forecast = e.Policy.Forecast
	}
	return e
}

// mayApplyToOnePartition reports whether the job waits in several partitions, and
// its reason may come from one of them or from the QOS that one imposes.
func (e *Explanation) mayApplyToOnePartition() bool {
	kind, limited := limitKindOf(e.Job.Reason)
	return strings.Contains(e.Job.Partition, ",") &&
		(limited && kind.level != cluster.OnAccount || strings.Contains(strings.ToLower(e.Job.Reason), "partition") || e.Job.Reason == "BadConstraints")
}

// commandID returns the id to give to a command. For a list of an array's tasks, that is the array's id.
func commandID(j *cluster.Job) string {
	id, _, _ := strings.Cut(j.ID, "_[")
	return id
}

// A Place is a job's rank by priority among the eligible jobs of one partition. Each task of an array counts.
type Place struct {
	Partition string
	Rank, Of  int // Rank starts at 1
	GPUsAhead int
}

func eligible(j *cluster.Job, now time.Time) bool {
	return j.State == cluster.Pending && !j.Eligible.IsZero() && !j.Eligible.After(now)
}

func waitsIn(j *cluster.Job, partition string) bool {
	return j.Partition == partition || strings.Contains(j.Partition, ",") && slices.Contains(strings.Split(j.Partition, ","), partition)
}

func places(s *cluster.Snapshot, j *cluster.Job) (all []Place) {
	if s.Site.OwnJobsOnly || !eligible(j, s.Time) {
		return nil
	}
	for partition := range strings.SplitSeq(j.Partition, ",") {
		p := Place{Partition: partition, Rank: 1, Of: j.Tasks}
		for _, other := range s.Jobs() {
			if !eligible(other, s.Time) || !waitsIn(other, partition) || other.Key == j.Key {
				continue
			}
			p.Of += other.Tasks
			if ahead(other, j) {
				p.Rank += other.Tasks
				p.GPUsAhead += other.Tasks * other.GPUs
			}
		}
		all = append(all, p)
	}
	return all
}

func ahead(a, b *cluster.Job) bool {
	if order := cmp.Or(cmp.Compare(b.Priority, a.Priority), a.Submit.Compare(b.Submit)); order != 0 {
		return order < 0
	}
	return textfmt.CompareNames(a.Key.ID, b.Key.ID) < 0
}
