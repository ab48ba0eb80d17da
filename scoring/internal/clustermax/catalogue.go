// Package clustermax scores a cluster against the public criteria of
// SemiAnalysis's ClusterMAX rating. The weights and cut-offs of that rating are
// not public, so every number here is gpuctl's own.
package clustermax

import (
	_ "embed"
	"strings"
	"sync"
)

// Disclaimer goes with every screen and export that shows a score.
const Disclaimer = "Unofficial self-assessment against public ClusterMAX criteria, catalogue of 2026-11-26. Not a SemiAnalysis rating."

// criteriaTSV restates the criteria in gpuctl's words. In a rule, [CM] marks
// what ClusterMAX has published and [ours] what gpuctl has chosen.
//
//go:embed criteria.tsv
var criteriaTSV string

// A Criterion is one row of the catalogue.
type Criterion struct {
	ID          string
	Category    string
	Expectation string
	How         string // live, probe, active or attest
	Rule        string
	Applies     string // "any", or a scheduler
	Critical    bool
	Extra       bool   // gpuctl's own addition, which stays out of the scores
	Risk        string // what a failure puts at risk; one of [risks]
}

// risks lists what the failure of a criterion can put at risk, most serious first.
var risks = []string{
	"outage",      // jobs can crash or hang
	"security",    // the cluster or a tenant is exposed
	"data-loss",   // data can be lost for good
	"recovery",    // faults are found or repaired late
	"performance", // jobs run slowly
	"usability",   // users or operators lack a tool or a feature
	"business",    // a contract, an audit or a partnership is missing
	"hardware",    // only a purchase can fix it
}

// Catalogue returns the criteria, which must not be changed.
func Catalogue() []Criterion { return catalogue() }

var catalogue = sync.OnceValue(func() []Criterion {
	var criteria []Criterion
	_, rows, _ := strings.Cut(criteriaTSV, "\n")
	for row := range strings.Lines(rows) {
		c := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		criteria = append(criteria, Criterion{
			ID: c[0], Category: c[1], Expectation: c[2], How: c[3], Rule: c[4], Applies: c[5],
			Critical: c[6] == "yes", Extra: c[7] == "derived", Risk: c[8],
		})
	}
	return criteria
})

// categories lists the categories in display order. The five that are most often quoted come first.
var categories = []string{
	"security", "storage", "orchestration", "reliability", "availability",
	"lifecycle", "networking", "monitoring", "pricing", "partnerships",
}

// headlineCategories is the number of categories that are most often quoted.
const headlineCategories = 5

func technical(category string) bool {
	return category != "pricing" && category != "partnerships" && category != "availability"
}
