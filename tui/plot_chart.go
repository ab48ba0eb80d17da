package tui

import (
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/plot"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/draw"
)

// A seriesChart draws the series that is selected in a table, with annotations along the top.
type seriesChart struct {
	state       *viewState
	series      *tableBlock[*present.Series]
	annotations []present.Annotation
}

func (b *seriesChart) measure(int) blockSize {
	if b.series.Len() == 0 {
		return blockSize{}
	}
	return blockSize{minHeight: 12, maxHeight: 24, grows: true}
}

func (b *seriesChart) draw(width, height int, _ bool) ([]string, int) {
	s, p, inner := b.state, b.state.palette, width-draw.FrameSize
	series, _ := b.series.Selected()
	from := s.now().Add(-s.timeRange)
	chart := plot.Chart{
		Points: series.Points, Scale: series.Scale, From: float64(from.Unix()), To: float64(s.now().Unix()),
		Y: func(v float64) string {
			return strings.NewReplacer("~", "", ".0%", "%", ".0 ", " ").Replace(series.Format(v))
		},
		X: func(v float64) string { return present.Clock(time.Unix(int64(v), 0), s.timeRange) },
	}
	rows := chart.Draw(inner-2, height-draw.FrameSize-1)
	axis := draw.Width(p.Dim.Of(rows[0].Axis))
	lane := make([]*present.Annotation, max(1, inner-2-axis))
	for i, annotation := range b.annotations {
		cell := max(0, min(len(lane)-1, int(float64(len(lane))*annotation.At.Sub(from).Seconds()/s.timeRange.Seconds())))
		if lane[cell] == nil || annotation.Kind > lane[cell].Kind {
			lane[cell] = &b.annotations[i]
		}
	}
	top := draw.NewLine(inner).Space(1 + axis)
	for _, annotation := range lane {
		if annotation == nil {
			top.Space(1)
		} else {
			top.Add(annotationGlyph(p, annotation.Kind))
		}
	}
	lines := []string{top.String()}
	for _, row := range rows {
		lines = append(lines, draw.NewLine(inner).Space(1).Add(p.Dim.Of(row.Axis), p.Accent.Of(row.Line)).String())
	}
	frame := draw.Frame{Title: series.Name, Note: []draw.Span{
		annotationGlyph(p, present.FaultAnnotation), annotationGlyph(p, present.WarningAnnotation), p.Dim.Of(" fault  "),
		annotationGlyph(p, present.ChangeAnnotation), p.Dim.Of(" drain or return  "), annotationGlyph(p, present.CheckpointAnnotation), p.Dim.Of(" checkpoint"),
	}}
	return p.Frame(frame, width, height, lines), 0
}

func annotationGlyph(p *draw.Palette, kind present.AnnotationKind) draw.Span {
	return [...]draw.Span{
		present.CheckpointAnnotation: p.Good.Of("+"), present.ChangeAnnotation: p.Text.Of(p.Glyphs.Mark),
		present.WarningAnnotation: glyph(p, table.Warning), present.FaultAnnotation: glyph(p, table.Broken),
	}[kind]
}

// writeAnnotations describes the latest annotations. It also warns if the history could not be read.
func (b *seriesChart) writeAnnotations(t *draw.Text) {
	const maxLines = 2
	if source := b.state.Snapshot.Source(cluster.PlotRole); source != nil && source.Error != "" && b.series.Len() > 0 {
		t.Hang(t.Badge(table.Warning), t.Warning.Of("The chart has only gpuctl's own readings: "+source.Error))
	}
	written := 0
	for _, annotation := range b.annotations {
		if annotation.Kind != present.CheckpointAnnotation && written < maxLines {
			written++
			t.Row(annotationGlyph(t.Palette, annotation.Kind), t.Dim.Of(" "+present.Clock(annotation.At, b.state.timeRange)+"  "), t.Text.Of(annotation.Text))
		}
	}
}
