package tui

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func queueView(s *viewState) *page {
	columns := present.Queues(s.assessment)
	if s.Settings.QueueTarget == 0 {
		columns = table.Without(columns, "ON TARGET")
	}
	queues := tableSpec[*scoring.Queue]{
		title: "Wait by partition, QOS and size", columns: columns, minRows: 3,
		rows:  func() []*scoring.Queue { return present.QueueRows(s.Assessment) },
		key:   func(q *scoring.Queue) string { return q.Scope + " " + q.Name },
		empty: s.whyEmpty(cluster.SchedulerRole, "There is no queue."),
		open:  func(q *scoring.Queue) *page { return queuePage(s, q) },
	}
	layout := func() cluster.Layout {
		if s.Snapshot.Layout == nil {
			return cluster.Layout{}
		}
		return *s.Snapshot.Layout
	}
	unlessUnread := func(text string) func() draw.Span {
		return func() draw.Span {
			if s.Snapshot.Layout == nil {
				return s.palette.Dim.Of("Not known.")
			}
			return s.palette.Dim.Of(text)
		}
	}
	partitions := tableSpec[cluster.Partition]{
		title: "Partitions", columns: present.Partitions(), empty: unlessUnread("None."),
		rows: func() []cluster.Partition { return layout().Partitions },
		key:  func(p cluster.Partition) string { return p.Name },
		open: func(p cluster.Partition) *page { return s.nodeListPage("nodes of "+p.Name, p.Nodes) },
	}
	reservations := tableSpec[cluster.Reservation]{
		title: "Reservations", columns: present.Reservations(), empty: unlessUnread("None."),
		rows: func() []cluster.Reservation { return layout().Reservations },
		key:  func(r cluster.Reservation) string { return r.Name },
		open: func(r cluster.Reservation) *page { return s.nodeListPage("reservation "+r.Name, r.Nodes) },
	}
	free := derive(s, wholeAssessment, (*derivedCache).Vacancies)
	all := func() *scoring.Queue {
		if s.Wait == nil {
			return nil
		}
		return s.Wait.Groups[0]
	}
	summary := s.text("Queue wait, last "+textfmt.Duration(s.Settings.Window), func(t *draw.Text) {
		if q := all(); q != nil {
			s.writeQueueSummary(t, q)
			s.writeMostFree(t, free())
		}
	})
	cards := cardsOfEqualWidth(3, s.vacanciesCard(free), tableCard(s, partitions, partitionSummary, nil), tableCard(s, reservations, reservationSummary, nil))
	return &page{
		id: pageID{kind: kindQueue}, title: "Queue", help: queueHelp,
		figures: []present.Headline{present.HeadlineWait},
		blocks: slices.Concat(
			[]block{summary, &waitCharts{state: s, queue: all, minWidth: 100}, newTable(s, queues)},
			s.pendingBlocks(func(*cluster.Job) bool { return true }),
			[]block{cards},
		),
	}
}

func partitionSummary(p cluster.Partition) (name, fact string) {
	fact = p.State + ", " + textfmt.Count(len(p.Nodes), "node")
	if p.MaxTime > 0 {
		fact += ", time limit " + textfmt.Duration(p.MaxTime)
	}
	return p.Name, fact
}

func reservationSummary(r cluster.Reservation) (name, fact string) {
	return r.Name, textfmt.Count(len(r.Nodes), "node") + ", from " + r.Start.Local().Format("2 Jan 15:04")
}

// queuePage shows the waits of one partition, QOS or job size.
func queuePage(s *viewState, opened *scoring.Queue) *page {
	title := scopeTitle(opened.Scope, opened.Name)
	current := func() *scoring.Queue {
		for _, q := range present.QueueRows(s.Assessment) {
			if q.Scope == opened.Scope && q.Name == opened.Name {
				return q
			}
		}
		return nil
	}
	summary := s.text("Queue wait: "+title, func(t *draw.Text) {
		if q := current(); q != nil {
			s.writeQueueSummary(t, q)
		}
	})
	return &page{
		id: pageID{kindQueueGroup, title}, title: title, figures: []present.Headline{present.HeadlineWait},
		blocks: append([]block{summary, &waitCharts{state: s, queue: current}}, s.pendingBlocks(opened.Includes)...),
	}
}

func (s *viewState) nodeListPage(title string, names []string) *page {
	nodes := s.nodes(present.Capitalised(title), func() (nodes []*scoring.Node) {
		for _, name := range names {
			if n := s.Node(name); n != nil {
				nodes = append(nodes, n)
			}
		}
		return nodes
	})
	nodes.grows = true
	nodes.empty = func() draw.Span { return s.palette.Dim.Of("It has no nodes.") }
	return &page{id: pageID{kindNodeList, title}, title: title, blocks: []block{newTable(s, nodes)}}
}
