package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/tui/internal/draw"
)

// A sheet shows a change before it is made. What it says is frozen when it opens.
type sheet struct {
	actor *actor
	req   cluster.Request
	plan  *cluster.Plan // nil until the scheduler has answered

	jobs     []string
	findings []string

	reason, count *field
	focus         *field // nil if there is nothing to type
	complaint     string
	armedAt       time.Time // Enter is ignored until then
}

func newSheet(a *actor, req cluster.Request) *sheet {
	s := &sheet{actor: a, req: req, reason: newField(req.Reason), count: newField("")}
	if req.Action == cluster.Drain {
		s.focus = s.reason
	}
	for _, name := range req.Nodes {
		if n := a.scene.Node(name); n != nil {
			for _, j := range n.Jobs {
				if job := fmt.Sprintf("%s %s (%s, %s)", j.ID, j.Name, j.User, cluster.Count(j.GPUs, "GPU")); !slices.Contains(s.jobs, job) {
					s.jobs = append(s.jobs, job)
				}
			}
		}
		for _, f := range a.scene.findingsOn(name) {
			s.findings = append(s.findings, name+", "+f.Summary)
		}
	}
	return s
}

func (s *sheet) setPlan(plan cluster.Plan) {
	s.plan = new(s.actor.reword(plan, s.reason.value()))
}

func (s *sheet) typeIn(msg tea.Msg) {
	s.complaint = ""
	if key, ok := msg.(tea.KeyPressMsg); ok && slices.Contains([]string{"tab", "shift+tab", "up", "down"}, key.String()) {
		if s.focus == s.count {
			s.focus = s.reason
		} else if s.plan != nil && s.plan.Large {
			s.focus = s.count
		}
	} else if s.focus != nil {
		s.focus.typeIn(msg)
	}
	if s.plan != nil {
		s.setPlan(*s.plan)
	}
}

// confirm returns the plan if it is complete, and otherwise leads on to what it lacks.
func (s *sheet) confirm() (cluster.Plan, bool) {
	switch {
	case s.plan == nil || s.actor.busy || s.actor.wall().Before(s.armedAt):
	case s.req.Action == cluster.Drain && s.reason.value() == "":
		s.focus, s.complaint = s.reason, "A drain needs a reason."
	case s.plan.Large && s.count.value() != strconv.Itoa(len(s.plan.Changes)):
		if s.focus == s.count {
			s.complaint = fmt.Sprintf("Type %d to go ahead.", len(s.plan.Changes))
		}
		s.focus = s.count
	default:
		plan := *s.plan
		plan.Forced = plan.Large
		return plan, true
	}
	return cluster.Plan{}, false
}

func (s *sheet) draw(width, height int) []string {
	const widest = 100
	width = min(width-2, widest)
	p := s.actor.scene.palette
	body, keys := p.NewText(width-draw.FrameSize), p.NewText(width-draw.FrameSize)
	s.writeFields(body)
	s.writePlan(body)

	keys.Row()
	if s.complaint != "" {
		keys.Row(p.Badge(table.Warning), p.Warning.Of(s.complaint))
	}
	verb, title := "drain", "Drain %s?"
	if s.req.Action == cluster.Undrain {
		verb, title = "return to service", "Return %s to service?"
	}
	keys.Row(p.Accent.Of("enter"), p.Dim.Of(" "+verb+"   "), p.Accent.Of("esc"), p.Dim.Of(" cancel"))

	lines := body.Lines()
	if room := height - draw.FrameSize - len(keys.Lines()); len(lines) > room {
		lines = append(lines[:room-1], p.NewText(width-draw.FrameSize).Line().Add(p.Dim.Of("… more than the window holds")).String()+" ")
	}
	lines = append(lines, keys.Lines()...)
	subject := s.req.Nodes[0]
	if len(s.req.Nodes) > 1 {
		subject = cluster.Count(len(s.req.Nodes), "node")
	}
	frame := draw.Frame{Title: fmt.Sprintf(title, subject), Focused: true, Note: []draw.Span{p.Dim.Of(s.actor.scene.site())}}
	return p.Frame(frame, width, len(lines)+draw.FrameSize, lines)
}

func (s *sheet) writeFields(t *draw.Text) {
	input := func(label string, f *field) {
		l := t.Line().Left(draw.LabelWidth, t.Dim.Of(label))
		t.Put(l.Add(f.spans(t.Palette, l.Room(), s.focus == f)...))
	}
	t.Field("Nodes", t.Bright.Of(cluster.FoldHosts(s.req.Nodes)))
	if s.req.Action != cluster.Drain {
		if s.findings != nil {
			t.Field("Warning", t.Badge(table.Warning), t.Warning.Of("its finding still stands: "+firstFew(s.findings)))
		}
		return
	}
	input("Reason", s.reason)
	if s.plan != nil && s.plan.Large {
		t.Field("Warning", t.Badge(table.Warning), t.Warning.Of(fmt.Sprintf("this is over a tenth of the cluster; type the count, %d, to confirm", len(s.plan.Changes))))
		input("Count", s.count)
	}
	if s.jobs == nil {
		t.Field("Jobs", t.Text.Of("none that gpuctl can see"))
	} else {
		t.Field("Jobs", t.Text.Of(firstFew(s.jobs)+". "), t.Dim.Of("Running jobs go on; no new job starts."))
	}
}

func (s *sheet) writePlan(t *draw.Text) {
	if s.plan == nil {
		t.Field("Command", t.Dim.Of("asking the scheduler…"))
		return
	}
	var replaced []string
	for _, c := range s.plan.Changes {
		if c.Before.Reason != "" {
			replaced = append(replaced, c.Node+": "+attributed(c.Before, s.actor.scene.now()))
		}
	}
	if label := "Replaces"; replaced != nil {
		if s.req.Action == cluster.Undrain {
			label = "Clears"
		}
		t.Field(label, t.Warning.Of(firstFew(replaced)))
	}
	t.Field("Command", t.Text.Of(strings.Join(s.plan.Commands, "; ")))
}

func firstFew(items []string) string {
	const few = 3
	if len(items) > few {
		return strings.Join(items[:few], "; ") + fmt.Sprintf("; and %d more", len(items)-few)
	}
	return strings.Join(items, "; ")
}

// attributed returns a node's reason, with who set it and when.
func attributed(s cluster.Standing, now time.Time) string {
	if s.ReasonBy == "" || s.ReasonAt.IsZero() {
		return s.Reason
	}
	return fmt.Sprintf("%s (%s, %s ago)", s.Reason, s.ReasonBy, cluster.Brief(now.Sub(s.ReasonAt)))
}
