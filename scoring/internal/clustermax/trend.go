package clustermax

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

// Record returns what the history keeps of a scorecard.
func (card *Scorecard) Record(at time.Time) cluster.ScoreRecord {
	record := cluster.ScoreRecord{At: at, Score: card.Score, Total: card.Total}
	for _, r := range card.Rows {
		switch {
		case r.Extra:
		case r.Result == judge.Pass:
			record.Passed = append(record.Passed, r.ID)
		case r.Result == judge.Fail:
			record.Failed = append(record.Failed, r.ID)
		}
	}
	return record
}

// A PastScore is an earlier scorecard, compared with the current one.
//
// The score rises when evidence is added, even if the cluster is unchanged. So the comparison uses only the shared criteria,
// which are those that pass or fail in both scorecards.
type PastScore struct {
	cluster.ScoreRecord
	Shared       int      // the number of shared criteria
	Fixed        []string // the criteria that failed then and pass now
	NewlyFailing []string // the criteria that passed then and fail now
	Change       int      // the points that those two lists have added to the score since then
	Comparable   bool     // at least half of the criteria that pass or fail now are shared
}

// Compare compares an earlier scorecard with this one.
func (card *Scorecard) Compare(then cluster.ScoreRecord) *PastScore {
	p := &PastScore{ScoreRecord: then}
	rows := slices.Clone(card.Rows) // with the earlier result of each shared criterion
	for i, r := range rows {
		passed, failed := slices.Contains(then.Passed, r.ID), slices.Contains(then.Failed, r.ID)
		if r.Extra || !passed && !failed || r.Result != judge.Pass && r.Result != judge.Fail {
			continue
		}
		p.Shared++
		switch {
		case failed && r.Result == judge.Pass:
			p.Fixed = append(p.Fixed, r.ID)
			rows[i] = &Row{Criterion: r.Criterion, Outcome: judge.Outcome{Result: judge.Fail}}
		case passed && r.Result == judge.Fail:
			p.NewlyFailing = append(p.NewlyFailing, r.ID)
			rows[i] = &Row{Criterion: r.Criterion, Outcome: judge.Outcome{Result: judge.Pass}}
		}
	}
	p.Change = card.Score - tally(rows, false).Score
	p.Comparable = p.Shared > 0 && 2*p.Shared >= card.Judged
	return p
}
