package findings

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
)

// judgePortErrors looks only at increases of the counters. A total may be years old, and a counter that is stuck at its maximum proves nothing.
func (a *assessor) judgePortErrors(p *fleet.Port) (worst portSymptom) {
	if len(p.Increases) == 0 || p.BestRateGbps == 0 {
		return worst
	}
	const never, anyIncrease = -1, 0
	for _, limit := range []struct {
		metric       cluster.PortMetric
		noun         string
		window       time.Duration
		watch, drain float64 // the increase within the window must exceed these
	}{
		{cluster.LinkDowned, "time", cluster.FlapWindow, anyIncrease, float64(a.FlapsToDrain - 1)},
		{cluster.IntegrityErrors, "link integrity error", time.Hour, anyIncrease, anyIncrease},
		{cluster.BufferOverruns, "buffer overrun", time.Hour, anyIncrease, anyIncrease},
		{cluster.SymbolErrors, "symbol error", time.Hour, a.SymbolErrorsPerHour / 12, a.SymbolErrorsPerHour},
		{cluster.LinkRecoveries, "link retraining", rateWindow, a.RecoveriesPerMinute * rateWindow.Minutes(), never},
		{cluster.ReceiveErrors, "receive error", rateWindow, a.ReceiveErrorsPerSecond * rateWindow.Seconds(), never},
		{cluster.AckTimeouts, "timeout", rateWindow, a.AckTimeoutsPerSecond * rateWindow.Seconds(), never},
		{cluster.UnresponsivePeers, "unanswered connection", rateWindow, a.UnresponsivePerMinute * rateWindow.Minutes(), never},
		{cluster.TransmitDiscards, "discard", rateWindow, a.DiscardsPerSecond * rateWindow.Seconds(), never},
	} {
		grown, _ := p.Growth(limit.metric, limit.window)
		verdict := drainIf(limit.drain != never && grown > limit.drain)
		if grown <= limit.watch || verdict <= worst.verdict {
			continue
		}
		what := textfmt.Count(int(grown), limit.noun) + " within " + textfmt.Duration(limit.window)
		worst = portSymptom{rule: PortErrors, symptom: symptom{verdict, what, "has had " + what, p.Readings.Of(limit.metric).Origin}}
		if limit.metric == cluster.LinkDowned {
			what = "went down " + textfmt.Count(int(grown), limit.noun) + " in " + textfmt.Duration(limit.window)
			worst.rule, worst.problem, worst.evidence = PortFlapping, "link "+what, what
		}
		for _, r := range slices.Backward(p.Increases) {
			if r.Metric == uint8(limit.metric) && worst.onset.IsZero() && r.To.Sub(r.From) <= rateWindow {
				worst.onset = r.To
			}
		}
	}
	return worst
}
