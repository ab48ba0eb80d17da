package tui

import (
	"slices"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
	"gpuctl/tui/internal/draw"
)

func queueView(s *scene) *page {
	queues := listing[*scoring.Queue]{
		title: "Wait by partition, QOS and size", columns: table.Queues(s.site), least: 5,
		rows:  func() []*scoring.Queue { return table.QueueRows(s.Assessment) },
		key:   func(q *scoring.Queue) string { return q.Scope + " " + q.Name },
		empty: s.whyNone(cluster.Scheduling, "There is no queue."),
		open: func(q *scoring.Queue) *page {
			return &page{title: q.Scope + " " + q.Name, blocks: []block{s.pending(q.Includes)}}
		},
	}
	layout := func() cluster.Layout {
		if s.Snapshot.Layout == nil {
			return cluster.Layout{}
		}
		return *s.Snapshot.Layout
	}
	partitions := listing[cluster.Partition]{
		title: "Partitions", columns: table.Partitions(), least: 2,
		rows: func() []cluster.Partition { return layout().Partitions },
		key:  func(p cluster.Partition) string { return p.Name },
		open: func(p cluster.Partition) *page { return s.nodesOf("nodes of "+p.Name, p.Nodes) },
	}
	reservations := listing[cluster.Reservation]{
		title: "Reservations", columns: table.Reservations(), least: 2,
		rows: func() []cluster.Reservation { return layout().Reservations },
		key:  func(r cluster.Reservation) string { return r.Name },
		open: func(r cluster.Reservation) *page { return s.nodesOf("reservation "+r.Name, r.Nodes) },
	}
	return &page{title: "Queue", blocks: []block{
		s.text("Queue wait", s.writeWait), newList(s, queues), s.pending(func(*cluster.Job) bool { return true }),
		newList(s, partitions), newList(s, reservations),
	}}
}

func (s *scene) writeWait(t *draw.Text) {
	if s.Wait == nil {
		return
	}
	q, stale := s.Wait.Groups[0], !s.Snapshot.Queue.Origin.Fresh(s.now())
	t.Wrap(t.Dim.Of("p50 "), s.headline(table.Wait(q.P50), stale), t.Dim.Of("   p90 "), s.headline(table.Wait(q.P90), stale),
		t.Text.Of("   "+cluster.Count(q.Pending, "job")+" pending, for "+cluster.Count(q.PendingGPUs, "GPU")))
	t.Wrap(t.Dim.Of("From eligible to start, over " + cluster.Brief(s.Wait.To.Sub(s.Wait.From)) +
		". Jobs still waiting count (Kaplan–Meier), unless held or older than that. > is a percentile not yet reached."))
	if caveat := table.WaitCaveat(s.Assessment); caveat != "" {
		t.Hang(t.Badge(table.Warning), t.Warning.Of(table.Capitalised(caveat)+"."))
	}
}

func (s *scene) pending(keep func(*cluster.Job) bool) block {
	jobs := s.jobs("Pending, by priority", func() []*scoring.Job {
		return slices.DeleteFunc(table.JobRows(s.Assessment), func(j *scoring.Job) bool { return j.State != cluster.Pending || !keep(j.Job) })
	}, "STATE", "MFU", "UTIL", "TIME", "NODES")
	jobs.fills, jobs.empty = true, s.whyNone(cluster.Scheduling, "No job is waiting.")
	return newList(s, jobs)
}

func (s *scene) nodesOf(title string, names []string) *page {
	nodes := s.nodes(table.Capitalised(title), func() (nodes []*scoring.Node) {
		for _, name := range names {
			if n := s.Node(name); n != nil {
				nodes = append(nodes, n)
			}
		}
		return nodes
	})
	nodes.fills, nodes.empty = true, func() draw.Span { return s.palette.Dim.Of("It has no nodes.") }
	return &page{title: title, blocks: []block{newList(s, nodes)}}
}
