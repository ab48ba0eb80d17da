package notify

import (
	"cmp"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

const (
	critical = "critical"
	warning  = "warning"

	// sourceDown is the rule of an alert about one of gpuctl's own sources.
	sourceDown = "source-down"

	maxEvidence, maxJobs = 4, 10
)

// An alert is a finding as it is sent and stored. Its JSON names are promised, both in the webhook's message and in the state file.
// Names are exact, and must be escaped before they go into a text. The subject and the sentences are escaped already.
type alert struct {
	Cluster  string   `json:"cluster"`
	ID       string   `json:"id"`
	Rule     string   `json:"rule"`
	Severity string   `json:"severity"`
	Verdict  string   `json:"verdict,omitempty"`
	Node     string   `json:"node,omitempty"`  // set if the finding is about one node
	Nodes    string   `json:"nodes,omitempty"` // a hostlist
	Jobs     []string `json:"jobs,omitempty"`

	Subject  string   `json:"subject"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Impact   string   `json:"impact"`
	NextStep string   `json:"next_step"`
	Owner    string   `json:"owner,omitempty"`

	GPUsAtStake int       `json:"gpus_at_stake"`
	Since       time.Time `json:"since"`
}

// alerts are keyed by ID.
type alerts map[string]*alert

func findingAlert(clusterName string, f *scoring.Finding) *alert {
	a := &alert{
		Cluster: clusterName, ID: f.ID, Rule: f.Rule, Severity: f.Severity.String(), Verdict: f.Verdict.String(), Nodes: hostlist.Fold(f.Nodes()),
		Subject: escape(f.Subject()), Summary: escape(f.Summary), Impact: escape(f.Cost), NextStep: escape(f.Advice),
		GPUsAtStake: f.GPUsAtStake, Since: f.Since.UTC().Truncate(time.Second),
	}
	if f.Node != nil {
		a.Node = f.Node.Name
	}
	if f.Owner != nil {
		a.Owner = escape(f.Owner.User)
	}
	for _, j := range f.Jobs[:min(len(f.Jobs), maxJobs)] {
		a.Jobs = append(a.Jobs, j.ID)
	}
	for _, e := range f.Evidence[:min(len(f.Evidence), maxEvidence)] {
		text := escape(e.Text)
		if e.Origin != nil {
			text += " (" + escape(e.Origin.Source) + ")"
		}
		a.Evidence = append(a.Evidence, text)
	}
	return a
}

func sourceAlert(clusterName string, s *cluster.SourceStatus, since, now time.Time) *alert {
	return &alert{
		Cluster: clusterName, ID: sourceDown + "/" + s.Name, Rule: sourceDown, Severity: warning,
		Subject: "source " + s.Name, Summary: "gpuctl has read nothing from it for " + textfmt.Duration(now.Sub(since)),
		Evidence: []string{escape(s.Error)},
		Impact:   "new faults may go unreported. It provides " + escape(s.Reads),
		NextStep: "Run 'gpuctl doctor' as the account that runs 'gpuctl serve'.",
		Since:    since.UTC().Truncate(time.Second),
	}
}

// compareUrgency puts critical alerts first, and then the costliest.
func compareUrgency(a, b *alert) int {
	return cmp.Or(
		cmp.Compare(a.Severity, b.Severity), // "critical" sorts before "warning"
		cmp.Compare(b.GPUsAtStake, a.GPUsAtStake), textfmt.CompareNames(a.ID, b.ID))
}
