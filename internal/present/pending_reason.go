package present

import (
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// ExplanationFields says why a job waits, as pairs of a label and its text.
// A label has at most 10 characters, and is empty if the text continues the previous one. The text is safe for a terminal.
// There are no fields unless the job is pending.
func ExplanationFields(a *scoring.Assessment, j *scoring.Job) (fields [][2]string) {
	e := a.Explain(j)
	if e == nil {
		return nil
	}
	add := func(label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				fields = append(fields, [2]string{label, textfmt.Printable(text)})
				label = ""
			}
		}
	}
	p := policyOf(e)
	add("Why", whyWaiting(e))
	add("Limit", each(e.Limits, scoring.LimitHit.String)...)
	add("Depends on", dependencyText(p))
	add("Outlook", outlookText(e))
	add("Position", each(e.Places(), placeText)...)
	if a.Snapshot.Site.OwnJobsOnly {
		add("Position", "Not known, since other users' jobs are hidden.")
	}
	add("Priority", priorityText(p.Priority))
	add("Fair share", shareText(p.Share, j.Job))
	if !e.Forecast.IsZero() {
		add("Forecast", fmt.Sprintf("%s, in %s. This is the scheduler's estimate. It changes when jobs end early or new jobs arrive.",
			e.Forecast.Local().Format("Mon 2 Jan 15:04"), textfmt.Duration(e.Forecast.Sub(a.Snapshot.Time).Round(time.Second))))
	}
	add("What to do", e.Advice)
	add("Not read", each(p.Unread, func(g cluster.Gap) string { return Capitalised(g.Part) + ": " + g.Why + "." })...)
	if e.Stale {
		add("Stale", "The limits, priority and forecast were read "+textfmt.Duration(a.Snapshot.Time.Sub(p.Origin.At))+" ago.")
	}
	return fields
}

// policyOf returns an empty policy if none has been read.
func policyOf(e *scoring.Explanation) *cluster.Policy {
	if e.Policy == nil {
		return new(cluster.Policy)
	}
	return e.Policy
}

func each[T any](items []T, write func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return texts
}

// whyWaiting gives the reason in plain words. It adds the scheduler's reason code, which the user can look up.
func whyWaiting(e *scoring.Explanation) string {
	if reason := e.Job.Reason; reason != "" && !strings.HasSuffix(e.Why, reason) {
		return e.Why + " (" + reason + ")"
	}
	return e.Why
}

// outlookText says whether a wait ends by itself, and when.
func outlookText(e *scoring.Explanation) string {
	answers := [...]string{
		scoring.OutlookUncertain: "Someone may have to act. ", scoring.OutlookClears: "Nobody has to act. ", scoring.OutlookStuck: "Someone has to act. ",
	}
	return answers[e.Outlook] + e.Until
}

func dependencyText(p *cluster.Policy) string {
	if len(p.Dependencies) == 0 {
		return ""
	}
	separator := "; and "
	if p.AnyDependency {
		separator = "; or "
	}
	return Capitalised(strings.Join(each(p.Dependencies, func(d cluster.Dependency) string {
		switch {
		case d.Job == "":
			return "its owner's earlier jobs of the same name must " + d.Needs
		case d.Failed:
			return "job " + d.Job + " had to " + d.Needs + ", and did not"
		default:
			return "job " + d.Job + " must " + d.Needs
		}
	}), separator)) + "."
}

func placeText(p scoring.QueuePlace) string {
	text := fmt.Sprintf("%s of %s in %s, by priority", textfmt.Thousands(p.Rank), textfmt.Count(p.Of, "eligible job"), p.Partition)
	if p.GPUsAhead > 0 {
		text += "; the jobs ahead ask for " + textfmt.Count(p.GPUsAhead, "GPU")
	}
	return text + "."
}

func priorityText(p *cluster.Priority) string {
	if p == nil {
		return ""
	}
	text := textfmt.Thousands(int(p.Total))
	if len(p.Factors) > 0 {
		points := each(p.Factors, func(f cluster.Factor) string { return f.Name + " " + textfmt.Thousands(int(f.Points)) })
		text += ", from these points: " + strings.Join(points, ", ")
	}
	return text + "."
}

func shareText(s *cluster.FairShare, j *cluster.Job) string {
	if s == nil {
		return ""
	}
	text := fixed(s.Factor, 2) + ", on a scale where 1 goes first and 0 goes last."
	compare := func(who string, e cluster.Entitlement) {
		if e.Share.Known() && e.Use.Known() {
			text += " " + who + " has " + ratio(e.Share.Value) + " of the shares and " + ratio(e.Use.Value) + " of the use."
		}
	}
	compare("Account "+j.Account, s.Account)
	compare("User "+j.User, s.User)
	return text
}
