package scoring

import (
	"slices"
	"time"

	"gpuctl/scoring/internal/clustermax"
	"gpuctl/scoring/internal/judge"
)

// These types are the parts of a scorecard.
type (
	// A Scorecard is the whole ClusterMAX assessment.
	Scorecard = clustermax.Scorecard
	// A Category is one of ClusterMAX's ten categories.
	Category = clustermax.Category
	// A Criterion is one ClusterMAX criterion and its outcome.
	Criterion = clustermax.Row
	// A CriterionNode says why one node keeps a criterion from passing.
	CriterionNode = judge.NodeOutcome
	// A Result says whether a criterion passed.
	Result = judge.Result
	// A Gain is a fix, or a kind of evidence, and what it would add to the score.
	Gain = clustermax.Gain
	// A PastScore is an earlier day's scorecard, compared with the current one.
	PastScore = clustermax.PastScore
	// A CatalogueRow is a criterion as the catalogue states it.
	CatalogueRow = clustermax.Criterion

	// A Profile says what kind of cluster a site has.
	Profile = judge.Profile
	// References holds the performance figures that the site's provider promised.
	References = judge.References
	// A Statement is a claim that a named person makes.
	Statement = judge.Statement
	// An Attestation is a person's answer to a criterion that gpuctl cannot measure.
	Attestation = judge.Attestation
	// A Backport says that one version below a floor carries the floor's fixes.
	Backport = judge.Backport
)

// These are the values of [Result].
const (
	ResultUnknown       = judge.Unknown
	ResultPass          = judge.Pass
	ResultFail          = judge.Fail
	ResultNotApplicable = judge.NotApplicable
)

// Disclaimer must go with every ClusterMAX score that is shown.
const Disclaimer = clustermax.Disclaimer

// Catalogue returns the ClusterMAX criteria, in the order of [Scorecard.Rows].
func Catalogue() []CatalogueRow { return slices.Clone(clustermax.Catalogue()) }

// PastScores compares the scorecard with those of earlier days (in UTC) that the history holds. The newest is first.
func (a *Assessment) PastScores() (past []*PastScore) {
	if a.Snapshot.Past == nil {
		return nil
	}
	today := a.Snapshot.Time.Truncate(24 * time.Hour)
	for _, record := range slices.Backward(a.Snapshot.Past.Scores) {
		if record.At.Before(today) {
			past = append(past, a.Scorecard.Compare(record))
		}
	}
	return past
}
