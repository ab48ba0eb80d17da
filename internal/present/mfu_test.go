package present_test

import (
	"slices"
	"testing"
	"time"

	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestAListSortsAndFiltersByTheMFUThatItShows(t *testing.T) {
	known := func(v float64) scoring.Figure { return scoring.Figure{Value: v, Known: true} }
	job := func(id, basis string, latest float64, recent scoring.Recent) *scoring.Job {
		j := scoring.NewJob(clustertest.Job(id, "n1"))
		j.MFUPercent, j.MFUBasis, j.Recent = known(latest), basis, recent
		return j
	}
	mean := scoring.Recent{MFUPercent: known(35), Over: 5 * time.Minute}
	rows := []*scoring.Job{
		job("saving", scoring.MFUBasisCounters, 0, scoring.Recent{Activity: scoring.ActivitySaving}),
		job("logged", scoring.MFUBasisLog, 42, mean),
		job("paused", scoring.MFUBasisCounters, 0, mean),
		job("new", scoring.MFUBasisCounters, 12, scoring.Recent{}),
		job("stalled", scoring.MFUBasisCounters, 0, scoring.Recent{MFUPercent: known(20), Over: time.Minute, Activity: scoring.ActivityStalled}),
	}
	mfu := &columns[slices.IndexFunc(columns, func(c table.Column[*scoring.Job]) bool { return c.Title == "MFU" })]
	var shown []string
	for _, j := range table.Sorted(rows, mfu, false) {
		_, text := mfu.Cell(j)
		shown = append(shown, text)
	}
	expect.Equal(t, shown, []string{"stalled", "~12.0%", "~35.0%", "42.0%", "saving"})

	for expression, want := range map[string]string{"mfu<20": "new stalled", "mfu_percent<1": "saving paused stalled", "activity=saving": "saving"} {
		keep, err := table.Filter(columns, expression)
		expect.OK(t, err)
		expect.Equal(t, ids(table.Keep(rows, keep)), want)
	}
}
