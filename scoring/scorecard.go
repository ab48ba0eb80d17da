package scoring

import (
	"slices"

	"gpuctl/scoring/internal/clustermax"
	"gpuctl/scoring/internal/judge"
)

// The parts of a scorecard.
type (
	// A Scorecard is the whole ClusterMAX assessment.
	Scorecard = clustermax.Scorecard
	// A Category is one of ClusterMAX's ten.
	Category = clustermax.Category
	// A Criterion is one ClusterMAX criterion and how it came out.
	Criterion = clustermax.Row
	// A CriterionNode is why one node keeps a criterion from passing.
	CriterionNode = judge.NodeOutcome
	// A Result is how a criterion came out.
	Result = judge.Result
	// A Gain is a fix, or a kind of evidence, and what it would add to the score.
	Gain = clustermax.Gain
	// A CatalogueRow is a criterion as the catalogue states it.
	CatalogueRow = clustermax.Criterion

	// A Profile says what kind of cluster a site has.
	Profile = judge.Profile
	// References are the figures that a site was sold.
	References = judge.References
	// A Statement is something that a person puts their name to.
	Statement = judge.Statement
	// An Attestation answers a criterion that only a person can.
	Attestation = judge.Attestation
	// A Backport says that one version below a floor carries the floor's fixes.
	Backport = judge.Backport
)

// The values of [Result].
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
