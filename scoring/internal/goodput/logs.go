package goodput

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/logclock"
)

// measured is what a log tells of one attempt. What is zero it does not tell.
type measured struct {
	firstStep    time.Time // when that began
	keptUntil    time.Time // when the work that outlived it ended
	saves        []Span
	saveInterval time.Duration
}

// A passage is the part of a log that one attempt wrote.
type passage struct {
	steps []cluster.Step
	marks []cluster.Mark
	pace  time.Duration

	dated bool // its stamps are true; otherwise it is taken to have stepped up to its end
	ends  time.Time

	headless, tailless bool // its first steps, or its last, may have gone unread
}

// measure reads a job's log for each of its attempts that it covers.
func measure(log *cluster.JobLog, attempts []*Attempt, now time.Time) map[*Attempt]measured {
	passages := divide(log, attempts, now)
	measures := map[*Attempt]measured{}
	maps.DeleteFunc(passages, func(_ *Attempt, p *passage) bool { return p.steps[len(p.steps)-1].Number == 0 }) // its lines name no step
	for a, p := range passages {
		m := measured{firstStep: p.firstStep()}
		m.saves, m.saveInterval = p.saves()
		if step, ok := p.kept(passages[a.next]); ok {
			m.keptUntil = p.after(step)
		} else if next := passages[a.next]; next != nil && next.beginsAnew(p) {
			m.keptUntil = a.Start
		}
		measures[a] = m
	}
	return measures
}

// divide gives each of the program's starts to the attempt that it was in.
func divide(log *cluster.JobLog, attempts []*Attempt, now time.Time) map[*Attempt]*passage {
	stretches := make([]logclock.Stretch, len(attempts))
	for i, a := range attempts {
		stretches[i] = logclock.Stretch{From: a.Start, To: cmp.Or(a.End, latest(now, log.Origin.At))}
	}
	zone, dated := logclock.Zone(log, stretches)
	owners := ownersInOrder(log, stretches)
	passages := map[*Attempt]*passage{}
	for i, s := range log.Steps {
		if dated {
			s.Stamp = s.Stamp.Add(-zone)
			owners[s.Start] = nearest(stretches, s.Stamp)
		}
		if at, ok := owners[s.Start]; ok && at >= 0 {
			p := cmp.Or(passages[attempts[at]], &passage{dated: dated, ends: stretches[at].To, headless: s.Gaps > 0 && !s.Warmup})
			passages[attempts[at]], p.steps, p.tailless = p, append(p.steps, s), s.Gaps < log.Gaps
			if i+1 < len(log.Steps) {
				p.tailless = s.Gaps < log.Steps[i+1].Gaps
			}
		}
	}
	for _, p := range passages {
		p.pace = logclock.Pace(p.steps)
		first, last := p.steps[0], p.steps[len(p.steps)-1]
		for _, m := range log.Marks {
			if m.Start >= first.Start && m.Start <= last.Start && m.Gaps >= first.Gaps && m.Gaps <= last.Gaps {
				p.marks = append(p.marks, m)
			}
		}
	}
	return passages
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// nearest returns the stretch that holds t, preferring one that does so exactly, or -1.
func nearest(stretches []logclock.Stretch, t time.Time) int {
	if at := slices.IndexFunc(stretches, func(s logclock.Stretch) bool { return !t.Before(s.From) && !t.After(s.To) }); at >= 0 {
		return at
	}
	return slices.IndexFunc(stretches, func(s logclock.Stretch) bool { return s.Holds(t) })
}

// ownersInOrder is for a log without stamps. It can be divided only if it has
// one start for each attempt, or a single one, which its last writer made.
func ownersInOrder(log *cluster.JobLog, stretches []logclock.Stretch) map[int]int {
	var starts []int
	for _, s := range log.Steps {
		starts = append(starts, s.Start)
	}
	owners, writer := map[int]int{}, logclock.LastWriter(log, stretches)
	if starts = slices.Compact(starts); len(starts) == 1 && (log.Gaps == 0 || writer == 0) || len(starts) == writer+1 {
		for i, start := range starts {
			owners[start] = writer - (len(starts) - 1 - i)
		}
	}
	return owners
}

// resumed returns the step that the passage went on from, if it says.
func (p *passage) resumed() (step int64, ok bool) {
	for _, m := range p.marks {
		if m.Kind == cluster.Resumed && m.Start == p.steps[0].Start {
			return m.Step, m.Step >= 0
		}
	}
	return 0, false
}

// firstStep returns when training began. The first line may stand for several steps.
func (p *passage) firstStep() time.Time {
	first := p.steps[0]
	from, resumed := p.resumed()
	each := cmp.Or(logclock.Seconds(first.Seconds), p.pace)
	if !p.dated || p.headless || each == 0 {
		return time.Time{}
	}
	steps := max(1, first.Number-from)
	if !resumed && len(p.steps) > 1 && steps > p.steps[1].Number-first.Number { // it resumed without saying so
		steps = 1
	}
	return first.Stamp.Add(-logclock.Seconds(float64(steps) * each.Seconds()))
}

// kept returns the last step that outlived the attempt: the one that the next went on from, or else its last checkpoint.
func (p *passage) kept(next *passage) (step int64, ok bool) {
	if !p.dated && p.pace == 0 {
		return 0, false
	}
	if next != nil {
		if step, ok := next.resumed(); ok {
			return step, true
		}
		if next.beginsAnew(p) {
			return 0, false
		}
	}
	for _, m := range slices.Backward(p.marks) {
		if m.Kind == cluster.Saved { // a later one may be in what was not read
			return m.Step, !p.tailless && m.Gaps == p.steps[len(p.steps)-1].Gaps
		}
	}
	return 0, false
}

// beginsAnew reports whether the passage repeats an earlier one from its first step, so that nothing of that was kept.
func (p *passage) beginsAnew(earlier *passage) bool {
	return !p.headless && !earlier.headless && p.steps[0].Number <= earlier.steps[0].Number && len(earlier.steps) > 1
}

// at returns when a step ended, going by the nearest that was logged.
func (p *passage) at(step int64) time.Time {
	last := p.steps[len(p.steps)-1]
	from, at := last, p.ends
	if p.dated {
		for _, s := range p.steps {
			if distance(s.Number, step) <= distance(from.Number, step) {
				from = s
			}
		}
		at = from.Stamp
	}
	return at.Add(logclock.Seconds(float64(step-from.Number) * p.pace.Seconds()))
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

// after returns when a step had been saved, as far as training had to wait for that.
func (p *passage) after(step int64) time.Time {
	at := p.at(step)
	for _, m := range slices.Backward(p.marks) {
		if m.Kind == cluster.Saved && m.Step == step && p.dated {
			return at.Add(logclock.Seconds(m.Seconds))
		}
	}
	return at
}

// saves returns the checkpoints that blocked training, and the time between the last two of any.
func (p *passage) saves() (saves []Span, interval time.Duration) {
	var before time.Time
	gaps := 0
	for _, m := range p.marks {
		if m.Gaps != gaps {
			before, gaps = time.Time{}, m.Gaps
		}
		if m.Kind != cluster.Saved || !p.dated && p.pace == 0 {
			continue
		}
		save := Span{From: p.at(m.Step), Class: Saving}
		if save.To = save.From.Add(logclock.Seconds(m.Seconds)); !p.dated { // its place is a guess, and must be within the attempt
			save.From, save.To = save.From.Add(-logclock.Seconds(m.Seconds)), save.From
		}
		if m.Seconds > 0 {
			saves = append(saves, save)
		}
		if !before.IsZero() && save.From.After(before) {
			interval = save.From.Sub(before)
		}
		before = save.From
	}
	return saves, interval
}
