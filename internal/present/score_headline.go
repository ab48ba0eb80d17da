package present

import (
	"fmt"
	"strings"

	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// ScoreHeadline returns the scorecard's headline as one short line, such as "35 of 49 checks pass. 99 more need evidence."
func ScoreHeadline(card *scoring.Scorecard) string {
	return headline(card.Pass, card.Judged, card.Total)
}

// ChecksPassed returns the first sentence of [ScoreHeadline], for a line that has no room for both.
func ChecksPassed(card *scoring.Scorecard) string { return checksPassed(card.Pass, card.Judged) }

func checksPassed(pass, made int) string {
	switch made {
	case 0:
		return "No check has evidence yet."
	case 1:
		return fmt.Sprintf("%d of 1 check passes.", pass)
	default:
		return fmt.Sprintf("%d of %d checks pass.", pass, made)
	}
}

func headline(pass, made, total int) string {
	switch text, unknown := checksPassed(pass, made), total-made; {
	case made == 0, unknown == 0:
		return text
	case unknown == 1:
		return text + " 1 more needs evidence."
	default:
		return fmt.Sprintf("%s %d more need evidence.", text, unknown)
	}
}

// ScoreCoverage gives the share of the checks that pass or fail, as a sentence.
func ScoreCoverage(card *scoring.Scorecard) string {
	return fmt.Sprintf("Coverage: %d%%.", card.Coverage())
}

// ScoreTier gives the tier and the score, or says why there is no tier.
func ScoreTier(card *scoring.Scorecard) string {
	switch {
	case card.Why == "":
		return fmt.Sprintf("Tier: %s, with a score of %d out of 100.", card.Label, card.Score)
	case card.HasCriticalGap():
		return fmt.Sprintf("%s: %s. The score is %d out of 100.", card.Label, card.Why, card.Score)
	case card.Judged == 0:
		return "No tier yet: " + card.Why + "."
	default:
		return fmt.Sprintf("No tier yet: %s. The score is %d so far, and can reach %d.", card.Why, card.Score, card.Ceiling)
	}
}

// ScoreStatus returns the scorecard's line in a summary of the cluster.
func ScoreStatus(card *scoring.Scorecard) string {
	tier := card.Label
	if card.Why != "" && !card.HasCriticalGap() {
		tier = "No tier yet"
	}
	return fmt.Sprintf("%s %s %s (unofficial)", ScoreHeadline(card), ScoreCoverage(card), tier)
}

// ScoreBasis says how much of the score comes from people's statements. It returns "" if none of it does.
func ScoreBasis(card *scoring.Scorecard) string {
	var stated []string
	switch {
	case card.Attested == 1:
		stated = append(stated, "1 pass")
	case card.Attested > 1:
		stated = append(stated, fmt.Sprintf("%d passes", card.Attested))
	}
	if card.Excused > 0 {
		stated = append(stated, textfmt.Count(card.Excused, "exemption"))
	}
	if stated == nil {
		return ""
	}
	return fmt.Sprintf("People's answers (attestations) give %s. Without them, the score is %d.", strings.Join(stated, " and "), card.MeasuredScore)
}

// CategorySummary describes a category's results, and how its score follows from them.
func CategorySummary(c *scoring.Category) string {
	total := c.Pass + c.Fail + c.Unknown
	if total == 0 {
		return "No check of this category applies to the cluster."
	}
	text := headline(c.Pass, c.Pass+c.Fail, total)
	if c.HasEvidence() {
		text += fmt.Sprintf(" Coverage: %d%%. Score: %d, because %d of all %d checks pass.", c.Coverage(), c.Score(), c.Pass, total)
	}
	if c.Attested > 0 {
		text += fmt.Sprintf(" Passes that depend on people's answers (attested): %d.", c.Attested)
	}
	return text
}

func deriveScore(a *scoring.Assessment) Derivation {
	card := a.Scorecard
	var f fields
	f.add("Figure", ScoreHeadline(card)+" "+ScoreCoverage(card))
	f.add("Result", strings.TrimSpace(ScoreTier(card)+" "+ScoreBasis(card)))
	f.add("Formula", "Coverage is the share of the checks that pass or fail. A category's score is the share of all its checks that pass, "+
		"so missing evidence lowers it. The overall score is the mean of the categories that apply.")
	var parts []string
	for _, c := range card.Categories {
		if c.HasEvidence() {
			parts = append(parts, fmt.Sprintf("%s %d", c.Name, c.Score()))
		} else {
			parts = append(parts, c.Name+" "+PassText(c))
		}
	}
	f.add("Inputs", strings.Join(parts, "; "))
	f.add("Source", "In the ClusterMAX view, each check shows its evidence and the command that collected it.")
	f.add("Limits", scoring.Disclaimer)
	return newDerivation(a, "ClusterMAX", f)
}
