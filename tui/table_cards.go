package tui

import (
	"strings"

	"gpuctl/cluster/textfmt"
	"gpuctl/tui/internal/draw"
)

// cardsOfEqualWidth returns a row of cards that each have room for three lines, and grow to at most maxLines.
func cardsOfEqualWidth(maxLines int, cards ...card) *cardRow {
	return &cardRow{
		blockSize: blockSize{minHeight: 3 + draw.FrameSize, maxHeight: maxLines + draw.FrameSize},
		cards:     cards,
		edge:      func(width, i int) int { return width * i / len(cards) },
	}
}

// tableCard returns a card that sums up the first rows of a table, and opens a page with the whole table.
// summary returns a row's name and its main fact. note, which may be nil, returns the text below the table. spec.empty must be set.
func tableCard[T any](s *viewState, spec tableSpec[T], summary func(T) (name, fact string), note func() string) card {
	spec.grows = true
	return card{
		paint: func(width, height int, focused bool) []string {
			t, frame, rows := s.palette.NewText(width-draw.FrameSize), draw.Frame{Title: spec.title}, spec.rows()
			shown := rows[:min(len(rows), height-draw.FrameSize)]
			nameWidth := 0
			for _, row := range shown {
				name, _ := summary(row)
				nameWidth = max(nameWidth, draw.Width(draw.Span{Text: name}))
			}
			for _, row := range shown {
				name, fact := summary(row)
				l := t.Line().Left(min(nameWidth, t.Room()/2), t.Text.Of(name)).Space(2)
				t.Put(l.Add(t.Dim.Of(clausesThatFit(fact, l.Room()))))
			}
			if len(rows) == 0 {
				t.Wrap(spec.empty())
			}
			if more := len(rows) - len(shown); more > 0 {
				frame.Note = []draw.Span{t.Dim.Of(textfmt.Thousands(more) + " more")}
			}
			return s.palette.Frame(s.withCursor(frame, focused), width, height, t.Lines())
		},
		open: func() *page {
			below := s.text("", func(t *draw.Text) {
				if note != nil && len(spec.rows()) > 0 && note() != "" {
					t.Wrap(t.Dim.Of(note()))
				}
			})
			return &page{id: pageID{kindTable, spec.title}, title: spec.title, blocks: []block{newTable(s, spec), below}}
		},
	}
}

// clausesThatFit drops the last clauses of a text until it fits. If even the first clause is too wide, it returns the whole text.
func clausesThatFit(text string, room int) string {
	for end := len(text); end > 0; end = strings.LastIndex(text[:end], ", ") {
		if draw.Width(draw.Span{Text: text[:end]}) <= room {
			return text[:end]
		}
	}
	return text
}
