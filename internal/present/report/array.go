package report

import (
	"fmt"
	"io"
	"slices"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// Array writes the summary of an array, wrapped to the given width, and its most notable tasks.
func Array(w io.Writer, a *scoring.Assessment, array *present.Array, width int) error {
	const maxTasks = 20
	d := page{width: width}
	d.paragraph("Job", array.ID+" on "+a.Snapshot.Site.Name)
	d.fields(array.Fields())

	title, tasks := "Tasks", array.Tasks
	if len(tasks) > maxTasks {
		title = fmt.Sprintf("The first %d of %s rows, failures first; -o csv shows all", maxTasks, textfmt.Thousands(len(tasks)))
		tasks = array.Notable(maxTasks)
	}
	columns := slices.DeleteFunc(present.TaskColumns(func() time.Time { return a.Snapshot.Time }), func(c table.Column[*scoring.Job]) bool {
		return !slices.ContainsFunc(tasks, func(j *scoring.Job) bool { return c.Get(j).String() != "" })
	})
	textTable(&d.document, title, columns, tasks)
	_, err := d.WriteTo(w)
	return err
}
