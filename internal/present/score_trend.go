package present

import (
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// PastScoresTitle is the title of the table of [PastScores].
const PastScoresTitle = "Earlier scores"

// ScoreTrend describes how the score has changed since the oldest comparable day. past is newest first. It returns "" if past is empty.
func ScoreTrend(past []*scoring.PastScore) string {
	if len(past) == 0 {
		return ""
	}
	for _, p := range slices.Backward(past) {
		if p.Comparable {
			return fmt.Sprintf("Trend: %s since %s. Of the %s with evidence both then and now, %d fixed and %d newly failing.",
				pointsChange(p.Change), scoreDay(p), textfmt.Count(p.Shared, "check"), len(p.Fixed), len(p.NewlyFailing))
		}
	}
	return "No trend yet: the earlier scores covered fewer than half of today's checks."
}

func pointsChange(points int) string {
	switch {
	case points > 0:
		return "up " + textfmt.Count(points, "point")
	case points < 0:
		return "down " + textfmt.Count(-points, "point")
	default:
		return "score unchanged"
	}
}

func scoreDay(p *scoring.PastScore) string { return p.At.UTC().Format(time.DateOnly) }

// PastScores returns the columns of an earlier day's scorecard.
func PastScores() []table.Column[*scoring.PastScore] {
	type row = *scoring.PastScore
	return []table.Column[row]{
		{Title: "DAY (UTC)", Get: func(p row) table.Value { return table.TimeValue(p.At) }, Show: scoreDay},
		{
			Title: "PASS", Format: Whole,
			Get:  func(p row) table.Value { return table.IntValue(len(p.Passed)) },
			Show: func(p row) string { return fmt.Sprintf("%d of %d", len(p.Passed), p.Checked()) },
		},
		{Title: "COVERAGE", Format: wholePercent, Get: func(p row) table.Value { return table.IntValue(100 * p.Checked() / max(1, p.Total)) }},
		{Title: "SCORE", Format: Whole, Get: func(p row) table.Value { return table.IntValue(p.Score) }},
		{
			Title: "SINCE THEN, ON THE SAME CHECKS", Flexible: true,
			Get: func(p row) table.Value {
				if !p.Comparable {
					return table.TextValue("too few of the same checks to compare").WithTone(table.Quiet)
				}
				text := pointsChange(p.Change)
				if p.NewlyFailing != nil {
					text += "; newly failing: " + textfmt.FirstFew(p.NewlyFailing)
				}
				if p.Fixed != nil {
					text += "; fixed: " + textfmt.FirstFew(p.Fixed)
				}
				return table.TextValue(text)
			},
		},
	}
}
