package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestATrendHasGapsOnlyWhereTheFigureWasUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		read, unread []int // when the engine scores, in steps of ten seconds
		want         string
	}{
		"sparse readings":      {read: []int{0, 3, 6, 9, 12}, want: "[40 40 40 40 40 40 40 40 40 40 40 40]"},
		"very sparse readings": {read: []int{-18, -8, 2, 12}, want: "[40 40 40 40 40 40 40 40 40 40 40 40]"},
		"the engine slept":     {read: []int{0, 1, 2, 11, 12}, want: "[40 40 NaN NaN NaN NaN NaN NaN NaN NaN 40 40]"},
		"the source failed":    {read: []int{0, 12}, unread: []int{3, 6, 9}, want: "[40 40 40 40 40 40 NaN NaN NaN NaN NaN 40]"},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(step int) time.Time { return clustertest.Noon().Add(time.Duration(step) * cluster.HistoryStep) }
			updates := map[int]cluster.Update{}
			for _, step := range c.read {
				updates[step] = cluster.Update{At: at(step), Reports: []cluster.Report{clustertest.GPUs("n1", clustertest.Origin("nvidia-smi", at(step)))}}
			}
			for _, step := range c.unread {
				updates[step] = cluster.Update{At: at(step)}
			}
			e := engine.New(new(sources.Set), engine.Options{Settings: scoring.DefaultSettings(), Clock: engine.NewManualClock(clustertest.Noon)})
			for _, step := range slices.Sorted(maps.Keys(updates)) {
				e.Apply(updates[step])
			}
			expect.Equal(t, fmt.Sprint(e.Subscribe().Trend(cluster.MFUSeries("n1", ""), at(12), 2*time.Minute, 12)), c.want)
		})
	}
}
