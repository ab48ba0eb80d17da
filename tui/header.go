package tui

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/tui/internal/draw"
)

var clusterIdentity = &derived[[]string]{wholeAssessment, func(d *derivedCache) []string { return present.Identity(d.Assessment) }}

// header shows the cluster's name, the count of findings and the age of each source's data.
// On a narrow screen it drops the clock, the cluster's size, the healthy sources, and then the words of the count.
func (m *model) header() string {
	p, now := m.state.palette, m.opts.Cluster.Now()
	identity := clusterIdentity.of(m.state)
	name := []draw.Span{p.Bright.Of(identity[0])}
	if m.state.Snapshot.Mode == cluster.Demo {
		name = append(name, p.Warning.Of(" SIMULATION"))
	}
	if m.state.Snapshot.Mode == cluster.Replay {
		name = append(name, p.Warning.Of(" REPLAY"))
	}
	if m.state.frozen {
		now = m.state.now()
		name = append(name, p.Warning.Of(" FROZEN "+textfmt.Duration(m.opts.Cluster.Now().Sub(now))+" ago"))
	}
	if m.opts.ReadOnly {
		name = append(name, p.Accent.Of(" read-only"))
	}
	withSize := slices.Clip(name)
	for _, part := range identity[1:] {
		withSize = append(withSize, p.Dim.Of(" · "), p.Text.Of(part))
	}
	var all, brief []draw.Span // brief has only the sources with a problem
	for _, s := range m.state.Snapshot.Sources {
		onDemand := s.Role.OnDemand() || s.Role == cluster.HistoryRole // the age of such a source's data is not a sign of its health
		if s.State == cluster.SourceAbsent || onDemand && s.Error == "" {
			continue
		}
		age := sourceAge(p, s, now)
		all = append(all, age...)
		if s.State != cluster.SourceOK {
			brief = append(brief, age...)
		}
	}
	if all != nil {
		all = slices.Insert(all, 0, p.Dim.Of("  data age:"))
	}
	if all != nil && brief == nil {
		brief = []draw.Span{p.Dim.Of("  sources ok")}
	}
	clock := []draw.Span{p.Text.Of("   " + now.Format(time.TimeOnly))}
	withClock := slices.Concat(all, clock)

	l := draw.NewLine(m.width).Space(1)
	count, shortCount := findingsCounted.of(m.state).spans(p)
	for _, try := range []struct{ name, count, sources []draw.Span }{
		{withSize, count, withClock},
		{withSize, count, all},
		{name, count, withClock},
		{name, count, all},
		{withSize, count, slices.Concat(brief, clock)},
		{withSize, count, brief},
		{name, count, slices.Concat(brief, clock)},
		{name, count, brief},
		{name, shortCount, brief},
	} {
		if draw.Width(slices.Concat(try.name, try.count, try.sources)...) < l.Room() {
			return l.Add(try.name...).Add(try.count...).Right(l.Room()-1, try.sources...).String()
		}
	}
	l.Left(min(draw.Width(name[0]), m.width/2), name[0]) // a long name must leave room for the count
	return l.Add(name[1:]...).Add(shortCount...).Add(brief...).String()
}

func sourceAge(p *draw.Palette, s cluster.SourceStatus, now time.Time) []draw.Span {
	tone := present.SourceTone(s.State)
	age := textfmt.Duration(now.Sub(s.LastOK))
	switch {
	case s.State == cluster.SourceLoading:
		return []draw.Span{p.Dim.Of("  " + s.Name + " …")}
	case s.State == cluster.SourceOK:
		return []draw.Span{p.Dim.Of("  " + s.Name + " "), p.Text.Of(age)}
	case s.LastOK.IsZero():
		age = string(s.State)
	}
	return []draw.Span{p.Tone(tone).Of("  " + p.Badge(tone).Text + s.Name + " " + age)}
}
