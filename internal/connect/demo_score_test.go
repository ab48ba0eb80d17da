package connect

import (
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/scoring"
	"gpuctl/test/expect"
)

func TestTheDemosScoreDoesNotAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scoreAt := func(at time.Time) *scoring.Scorecard {
			time.Sleep(time.Until(at))
			cn := Connector{
				Demo:    &Demo{Scenario: "xid", Nodes: 8, Seed: 1, Speed: 1},
				Console: Console{Notef: t.Logf, Progress: func(string) {}},
			}
			a, err := cn.ReadScore(t.Context(), DefaultWindow(), false)
			expect.OK(t, err)
			return a.Scorecard
		}
		released := scoring.DefaultFloors().Date()
		first, later := scoreAt(released), scoreAt(released.AddDate(2, 0, 0))
		expect.Equal(t, later.Label, first.Label)
		expect.Equal(t, later.Judged, first.Judged)
	})
}
