package tui

import (
	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func (s *scene) findingsWhere(keep func(*scoring.Finding) bool) (found []*scoring.Finding) {
	for _, f := range s.Findings {
		if keep(f) {
			found = append(found, f)
		}
	}
	return found
}

func (s *scene) findingsOn(node string) []*scoring.Finding {
	return s.findingsWhere(func(f *scoring.Finding) bool { return f.Node != nil && f.Node.Name == node })
}

// findingsBlock sets out the costliest finding in full, and gives the next few a line each.
func (s *scene) findingsBlock(findings func() []*scoring.Finding) block {
	const mostFindings, mostEvidence = 4, 3
	return s.text("Findings", func(t *draw.Text) {
		found := findings()
		for i, f := range found[:min(len(found), mostFindings)] {
			tone := table.HealthTone(f.Verdict)
			what := t.Value(table.Value{Kind: table.Text, Tone: tone, Stale: f.Stale}, f.Subject()+", "+f.Summary)
			t.Hang(t.Badge(tone), what, t.Text.Of("; "+f.Cost), t.Dim.Of("; seen for "+cluster.Brief(s.now().Sub(f.Since))))
			if i > 0 {
				continue
			}
			for _, e := range f.Evidence[:min(len(f.Evidence), mostEvidence)] {
				t.Field("  Evidence", t.Text.Of(e.Text), t.Dim.Of(" ("+s.provenance(e.Origin)+")"))
			}
			t.Field("  Do", t.Text.Of(f.Advice))
		}
		if more := len(found) - mostFindings; more > 0 {
			t.Row(t.Dim.Of("and " + cluster.Thousands(more) + " more on the Overview"))
		}
	})
}

func (s *scene) provenance(o *cluster.Origin) string {
	return o.Source + ", " + cluster.Brief(s.now().Sub(o.At)) + " ago"
}
