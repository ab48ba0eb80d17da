package present_test

import (
	"slices"
	"strings"
	"testing"

	"gpuctl/internal/present"
	"gpuctl/internal/present/accept"
	"gpuctl/internal/present/settings"
	"gpuctl/internal/present/table"
	"gpuctl/test/expect"
)

// comparesNumbers returns a test that each numeric field can be compared and sorted, by its key and by its heading.
// It replaces the rows with numbers, which only the column under test returns.
func comparesNumbers[T any](declared []table.Column[T]) func(*testing.T) {
	return func(t *testing.T) {
		for i, c := range declared {
			if c.Doc.Kind != table.Number {
				continue
			}
			columns := make([]table.Column[float64], len(declared))
			for k, d := range declared {
				columns[k] = table.Column[float64]{Key: d.Key, Doc: d.Doc, Title: d.Title, Format: d.Format}
				columns[k].Get = func(n float64) table.Value { return table.NumberValue(n).If(k == i) }
			}
			for _, name := range slices.DeleteFunc([]string{c.Key, strings.ReplaceAll(c.Title, " ", "_")}, func(s string) bool { return s == "" }) {
				keep, err := table.Filter(columns, name+">5")
				expect.OK(t, err)
				sortBy, err := table.Named(columns, name)
				expect.OK(t, err)
				if got := table.Sorted(table.Keep([]float64{6, 5, 10}, keep), sortBy, true); !slices.Equal(got, []float64{10, 6}) {
					t.Errorf("%s>5, sorted by -%[1]s, gives %v", name, got)
				}
			}
		}
	}
}

func TestEveryNumberOfEveryListingCanBeCompared(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"status": comparesNumbers(present.Status()), "fleet": comparesNumbers(present.ClusterColumns()),
		"nodes": comparesNumbers(present.Nodes()), "out of service": comparesNumbers(present.Absences()),
		"gpus": comparesNumbers(present.GPUs(nil)), "ports": comparesNumbers(present.Ports(nil)),
		"jobs": comparesNumbers(present.Jobs(nil)), "ended jobs": comparesNumbers(present.JobsWithEnd(nil)),
		"findings": comparesNumbers(present.Findings(nil)), "events": comparesNumbers(present.Events(nil)),
		"lemons": comparesNumbers(present.Lemons()), "repairs": comparesNumbers(present.Repairs(nil)),
		"queue": comparesNumbers(append(present.Queues(nil), present.TargetColumns(nil)...)), "free": comparesNumbers(present.VacanciesFor(nil, 1)),
		"goodput": comparesNumbers(present.Tallies(nil)), "failures by size": comparesNumbers(present.JobSizes(nil)),
		"failures by cause": comparesNumbers(present.FailureCauses()), "failures by node": comparesNumbers(present.Culprits()),
		"usage": comparesNumbers(present.Usages(nil, nil)), "score": comparesNumbers(present.Categories()),
		"storage": comparesNumbers(present.Stores(nil)), "managed": comparesNumbers(present.ManagedClusters(nil)),
		"accept": comparesNumbers(accept.Columns()), "config show": comparesNumbers(settings.Columns()),
	} {
		t.Run(name, test)
	}
}
