package present

import (
	"maps"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// ChangesSince sums up what has happened since a time, in a few short phrases, each with its tone. It leaves out the actions of user.
// It says so if nothing has happened, and if gpuctl did not watch the whole time.
func ChangesSince(a *scoring.Assessment, from time.Time, user string) []table.Value {
	phrases := slices.Concat(findingsSince(a, from), outagesSince(a.Snapshot, from), actionsSince(a.Snapshot, from, user))
	switch unwatched := unwatchedSince(a, from); {
	case unwatched > cluster.ShortestGap:
		return append(phrases, table.TextValue("not watched for "+textfmt.Duration(unwatched)).WithTone(table.Warning))
	case phrases != nil:
		return phrases
	case a.GPUs.Read == 0:
		return []table.Value{table.TextValue("no GPU has a current reading").WithTone(table.Quiet)}
	default:
		return []table.Value{table.TextValue("no new findings or outages")}
	}
}

func findingsSince(a *scoring.Assessment, from time.Time) (phrases []table.Value) {
	var began, critical, ended int
	for _, r := range a.FindingRecords() {
		if r.Start.After(from) {
			began++
		}
		if r.Start.After(from) && r.Critical {
			critical++
		}
		if r.End.After(from) {
			ended++
		}
	}
	switch text := textfmt.Count(began, "finding") + " began"; {
	case critical > 0:
		phrases = append(phrases, table.TextValue(text+" ("+textfmt.Thousands(critical)+" critical)").WithTone(table.Broken))
	case began > 0:
		phrases = append(phrases, table.TextValue(text))
	}
	if ended > 0 {
		phrases = append(phrases, table.TextValue(textfmt.Count(ended, "finding")+" ended"))
	}
	return phrases
}

func outagesSince(s *cluster.Snapshot, from time.Time) (phrases []table.Value) {
	out, back := map[string]bool{}, map[string]bool{}
	for _, o := range s.Outages() {
		if o.Start.After(from) && o.Start.Before(s.Time) { // an outage without a date begins now
			out[o.Node] = true
		}
		if o.End.After(from) {
			back[o.Node] = true
		}
	}
	if len(out) > 0 {
		phrases = append(phrases, table.TextValue(textfmt.Count(len(out), "node")+" went out of service"))
	}
	if len(back) > 0 {
		phrases = append(phrases, table.TextValue(textfmt.Count(len(back), "node")+" came back"))
	}
	return phrases
}

func actionsSince(s *cluster.Snapshot, from time.Time, user string) []table.Value {
	if s.Journal == nil {
		return nil
	}
	type action struct {
		at       int64
		user     string
		name     cluster.Action
		workflow string
	}
	actions, users := map[action]bool{}, map[string]bool{} // an action on several nodes has a record for each
	for i := range s.Journal.Records {
		switch r := &s.Journal.Records[i]; {
		case r.Cluster != s.Site.Name || !r.Time.After(from) || r.User == user:
		case r.Workflow != nil: // all the steps of a repair or a roll are one action
			actions[action{user: r.User, workflow: r.Workflow.ID}], users[r.User] = true, true
		default:
			actions[action{at: r.Time.UnixNano(), user: r.User, name: r.Action}], users[r.User] = true, true
		}
	}
	if len(actions) == 0 {
		return nil
	}
	return []table.Value{table.TextValue(textfmt.Count(len(actions), "action") + " by " + textfmt.FirstFew(slices.Sorted(maps.Keys(users))))}
}

// unwatchedSince adds up the gaps since a time in which no gpuctl read the cluster's GPUs.
func unwatchedSince(a *scoring.Assessment, from time.Time) (total time.Duration) {
	now := a.Snapshot.Time
	spans := []cluster.Span{{From: now.Add(-a.Watched), To: now}}
	if past := a.Snapshot.Past; past != nil {
		spans = append(spans, past.Watched...)
	}
	slices.SortFunc(spans, func(x, y cluster.Span) int { return x.From.Compare(y.From) })
	for _, span := range spans {
		if gap := span.From.Sub(from); gap > cluster.ShortestGap {
			total += gap
		}
		if span.To.After(from) {
			from = span.To
		}
	}
	return total
}
