package tui

import (
	"cmp"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

// failureCards sums up the failed jobs by cause, by node and by size.
func (s *viewState) failureCards() *cardRow {
	return cardsOfEqualWidth(5, s.failuresByCause(), s.failuresByNode(), s.failuresBySize())
}

// whyNoFailures explains an empty table of failures. Without goodput, it is not known whether there were any.
func (s *viewState) whyNoFailures(otherwise string) func() draw.Span {
	return func() draw.Span {
		if present.WhyNoGoodput(s.Assessment) != "" {
			return s.palette.Dim.Of("Not known.")
		}
		return s.palette.Dim.Of(otherwise)
	}
}

func (s *viewState) failuresByCause() card {
	causes := tableSpec[*scoring.FailureCause]{
		title: "Costliest failures", columns: present.FailureCauses(), empty: s.whyNoFailures("No job failed."),
		key:  func(c *scoring.FailureCause) string { return c.Cause },
		open: func(c *scoring.FailureCause) *page { return s.attemptsPage("failures: "+c.Cause, nil, c.Ended) },
		rows: func() []*scoring.FailureCause {
			if s.Goodput == nil {
				return nil
			}
			return s.Goodput.Causes
		},
	}
	return tableCard(s, causes, func(c *scoring.FailureCause) (string, string) { return textfmt.Count(len(c.Jobs), "job"), c.Cause }, nil)
}

func (s *viewState) failuresByNode() card {
	nodes := tableSpec[*scoring.Culprit]{
		title: "Failures by node", columns: present.Culprits(), empty: s.whyNoFailures("No node's fault ended a job."),
		key:  func(c *scoring.Culprit) string { return c.Node },
		node: func(c *scoring.Culprit) string { return c.Node },
		open: func(c *scoring.Culprit) *page {
			return s.attemptsPage("failures of "+cmp.Or(c.Node, "unknown nodes"), nil, c.Ended)
		},
		rows: func() []*scoring.Culprit {
			if s.Goodput == nil {
				return nil
			}
			return s.Goodput.Culprits
		},
	}
	return tableCard(s, nodes, func(c *scoring.Culprit) (string, string) {
		return cmp.Or(c.Node, "unknown"), textfmt.Count(len(c.Jobs), "job") + " ended, ~" + present.Hours(c.GPUHours) + " GPU-hours lost"
	}, nil)
}

func (s *viewState) failuresBySize() card {
	sizes := tableSpec[*scoring.JobSize]{
		title: "Failures by job size", columns: present.JobSizes(s.assessment), empty: s.whyNoFailures("No job ran."),
		key: func(size *scoring.JobSize) string { return size.Name },
		rows: func() []*scoring.JobSize {
			if s.Goodput == nil {
				return nil
			}
			return s.Goodput.Sizes
		},
	}
	summary := func(size *scoring.JobSize) (string, string) {
		name := "all jobs"
		if size.Name != "" {
			name = size.Name + " GPUs"
		}
		if size.Failures == 0 {
			return name, "no cluster fault"
		}
		return name, "a cluster fault every " + textfmt.Duration(size.MTTF())
	}
	return tableCard(s, sizes, summary, func() string { return present.SizesBasis(s.Assessment) + "." })
}
