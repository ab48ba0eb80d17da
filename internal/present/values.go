package present

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

func figure(f scoring.Figure) table.Value {
	return table.Value{Kind: table.Number, Number: f.Value, Stale: f.Stale}.If(f.Known)
}

func reading(r cluster.Reading, now time.Time) table.Value {
	return figure(scoring.Figure{Value: r.Value, Known: r.Known(), Stale: !r.Fresh(now)})
}

// HealthTone returns the tone of a verdict.
func HealthTone(h scoring.Health) table.Tone {
	return [...]table.Tone{table.Quiet, table.Good, table.Warning, table.Broken}[h]
}

// HealthWord returns the word that people see for a verdict. The verdict's own name, "drain", would read as "drained".
func HealthWord(h scoring.Health) string { return [...]string{"unknown", "ok", "suspect", "faulty"}[h] }

// verdict returns a verdict under its name in JSON.
func verdict(h scoring.Health) table.Value { return table.BadgeValue(h.String(), HealthTone(h)) }

// health returns a verdict as people see it.
func health(h scoring.Health) table.Value { return table.BadgeValue(HealthWord(h), HealthTone(h)) }
