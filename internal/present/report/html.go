package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
)

// pageParts defines the templates that every page uses.
//
//go:embed page.html
var pageParts string

// writeHTML writes one page that loads nothing and runs no script.
func writeHTML(w io.Writer, text string, funcs template.FuncMap, data any) error {
	page := template.New("page").Funcs(template.FuncMap{"capital": present.Capitalised, "plain": textfmt.Printable}).Funcs(funcs)
	for _, part := range []string{pageParts, text} {
		if _, err := page.Parse(part); err != nil {
			return fmt.Errorf("the page's template: %w", err)
		}
	}
	return page.Execute(w, data)
}

// A grid holds the text of a table.
type grid struct {
	Titles []string
	Rows   [][]string
}

func gridOf[T any](columns []table.Column[T], rows []T) (g grid) {
	g.Rows = make([][]string, len(rows))
	for _, c := range table.Titled(columns) {
		g.Titles = append(g.Titles, c.Title)
		for i, row := range rows {
			v, text := c.Cell(row)
			g.Rows[i] = append(g.Rows[i], table.MarkStale(text, v.Stale))
		}
	}
	return g
}
