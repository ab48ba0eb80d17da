package present

import (
	"strconv"

	"gpuctl/cluster"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A ClusterRow is one cluster in the list of the configured clusters.
type ClusterRow struct {
	Name       string
	Assessment *scoring.Assessment // nil until the login has succeeded
	Problem    string              // why Assessment is nil
}

// Readable reports whether the source that lists the cluster's nodes works.
func (m ClusterRow) Readable() bool {
	if m.Assessment == nil {
		return false
	}
	if scheduler := m.Assessment.Snapshot.Source(cluster.SchedulerRole); scheduler != nil && scheduler.State != cluster.SourceAbsent {
		return scheduler.Working()
	}
	return m.Assessment.GPUs.Read > 0
}

// Note says why the cluster is not open, or gives the error of its first source that has a problem.
// It returns "" if nothing is wrong.
func (m ClusterRow) Note() string {
	if m.Assessment == nil {
		return m.Problem
	}
	for _, source := range m.Assessment.Snapshot.Sources {
		if source.Error != "" && (SourceTone(source.State) >= table.Warning || !m.Readable()) {
			return source.Name + ": " + source.Error
		}
	}
	if m.Readable() && m.Assessment.GPUs.Read == 0 && m.Assessment.Snapshot.Site.Hidden == "" {
		return "no GPU has been read"
	}
	return m.Assessment.Snapshot.Site.Hidden
}

// health returns ok only if every node that takes work has been read.
func (m ClusterRow) health() scoring.Health {
	switch a := m.Assessment; {
	case a == nil:
		return scoring.HealthUnknown
	case countCritical(a) > 0:
		return scoring.HealthDrain
	case len(Outstanding(a, scoring.SeverityWarning)) > 0:
		return scoring.HealthWatch
	case !m.Readable() || a.GPUs.Read == 0 || a.UnknownNodes() != nil || len(FailedSignals(a)) > 0:
		return scoring.HealthUnknown
	default:
		return scoring.HealthOK
	}
}

// ClusterColumns returns the columns of the list of clusters. The figures are those of [Status], with the same keys.
func ClusterColumns() []table.Column[ClusterRow] {
	type row = ClusterRow
	columns := []table.Column[row]{
		{
			Key: "name", Doc: table.Text.Doc("the cluster's name in the config"),
			Title: "CLUSTER",
			Get:   func(m row) table.Value { return table.TextValue(m.Name) },
		},
		{
			Key: "health",
			Doc: table.Text.Doc("`drain` with a critical finding, `watch` with a warning, " +
				"`ok` if every node in service was read, and otherwise `unknown`"),
			Get: func(m row) table.Value { return verdict(m.health()) },
		},
		{
			Title: "HEALTH",
			Get: func(m row) table.Value {
				h := m.health()
				return table.BadgeValue([...]string{"unknown", "ok", "warning", "critical"}[h], HealthTone(h))
			},
		},
		{
			Key: "scheduler", Doc: table.Text.Doc("its scheduler, such as `slurm`"),
			Title: "SCHEDULER", HideOrder: 6,
			Get: func(m row) table.Value {
				if m.Assessment == nil {
					return table.Value{}
				}
				return table.OptionalText(m.Assessment.Snapshot.Site.Scheduler).WithTone(table.Quiet)
			},
		},
	}
	shown := map[string]table.Column[row]{
		"nodes":                   {Title: "NODES", HideOrder: 4, Format: Whole},
		"gpus_total":              {Title: "GPUS", Format: Whole},
		"gpus_free":               {Title: "FREE", HideOrder: 3, Format: Whole},
		"gpus_out_of_service":     {Title: "OUT", HideOrder: 5, Format: Whole},
		"mfu_percent":             {Title: "MFU", Format: Estimate},
		"runtime_goodput_percent": {Title: "GOODPUT", Format: Estimate},
		"p50_seconds":             {Title: "MEDIAN WAIT", Format: formatSeconds, Show: showWait(func(q *scoring.Queue) scoring.Quantile { return q.P50 })},
		"p90_seconds": {
			Title: "P90", HideOrder: 2, Format: formatSeconds, Show: showWait(func(q *scoring.Queue) scoring.Quantile { return q.P90 }),
		},
	}
	for _, of := range Status() {
		c, titled := shown[of.Key]
		c.Key, c.Doc = of.Key, of.Doc
		if !titled {
			c.Format = of.Format
		}
		c.Get = func(m row) table.Value {
			if !m.hasNodeList() {
				return table.Value{}
			}
			v := of.Get(m.Assessment)
			return v.StaleIf(v.Stale || !m.Readable())
		}
		if c.Key != "" {
			columns = append(columns, c)
		}
	}
	return append(columns, table.Column[row]{Title: "CHECKS PASS", HideOrder: 1, Get: checksPassing}, table.Column[row]{
		Key: "problem", Doc: table.Text.Doc("why it, or one of its sources, could not be read"),
		Title: "NOTE", HideOrder: 1, Flexible: true,
		Get: func(m row) table.Value { return table.TextValue(m.Note()).WithTone(table.Warning) },
	})
}

// hasNodeList reports whether the cluster's nodes have ever been read. Until then its counts would be false zeros.
func (m ClusterRow) hasNodeList() bool {
	return m.Readable() || m.Assessment != nil && len(m.Assessment.Nodes) > 0
}

func showWait(pick func(*scoring.Queue) scoring.Quantile) func(ClusterRow) string {
	return func(m ClusterRow) string {
		if !m.hasNodeList() || m.Assessment.Wait == nil {
			return ""
		}
		return Wait(pick(m.Assessment.Wait.Groups[0]))
	}
}

// checksPassing shows how many of the scorecard's checks pass, of those that were made.
func checksPassing(m ClusterRow) table.Value {
	if !m.hasNodeList() || m.Assessment.Scorecard.Judged == 0 {
		return table.Value{}
	}
	card := m.Assessment.Scorecard
	return table.TextValue(strconv.Itoa(card.Pass) + " of " + strconv.Itoa(card.Judged)).StaleIf(!m.Readable())
}
