package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// An Array sums up the tasks of a job array, or the components of a heterogeneous job.
type Array struct {
	ID    string
	Tasks []*scoring.Job // never empty

	unaccounted bool // accounting has not been read
	count       int
	states      []taskGroup
	gpuHours    float64
	runTimes    []time.Duration // of the completed tasks, shortest first
}

// A taskGroup is the tasks of an array that are in one state.
type taskGroup struct {
	state cluster.JobState
	count int
	tasks []*scoring.Job
}

// NewArray sums up the result of [scoring.Assessment.Tasks].
func NewArray(a *scoring.Assessment, id string, tasks []*scoring.Job) *Array {
	array := &Array{ID: id, Tasks: tasks, unaccounted: a.Snapshot.Accounting == nil}
	for _, j := range tasks {
		at := slices.IndexFunc(array.states, func(g taskGroup) bool { return g.state == j.State })
		if at < 0 {
			at, array.states = len(array.states), append(array.states, taskGroup{state: j.State})
		}
		group := &array.states[at]
		group.tasks = append(group.tasks, j)
		group.count += max(1, j.Tasks)
		array.count += max(1, j.Tasks)
		if j.Start.IsZero() {
			continue
		}
		ran := max(0, cmp.Or(j.End, a.Snapshot.Time).Sub(j.Start)-j.Suspended)
		array.gpuHours += j.HeldGPUs() * ran.Hours()
		if j.State == cluster.Completed {
			array.runTimes = append(array.runTimes, ran)
		}
	}
	slices.Sort(array.runTimes)
	slices.SortStableFunc(array.states, func(x, y taskGroup) int { return cmp.Compare(y.count, x.count) })
	return array
}

// Counts says how many tasks are in each state, such as "10 tasks: 8 completed, 2 failed".
func (a *Array) Counts() string {
	var counts []string
	for _, g := range a.states {
		counts = append(counts, textfmt.Thousands(g.count)+" "+string(g.state))
	}
	return textfmt.Count(a.count, a.noun()) + ": " + strings.Join(counts, ", ")
}

func (a *Array) heterogeneous() bool { return !a.Tasks[0].InArray }

func (a *Array) noun() string {
	if a.heterogeneous() {
		return "component"
	}
	return "task"
}

// Fields says what the array is, and how its tasks are doing.
func (a *Array) Fields() []Field {
	var f fields
	f.addName(a.Tasks[0])
	f.add("State", a.Counts())
	if a.unaccounted {
		f.addWithTone(table.Quiet, "", "Without accounting, a task is missing here once the scheduler has forgotten it.")
	}
	label := "Failed"
	for _, g := range a.states {
		if endedBadly(g.state) {
			f.addWithTone(table.Warning, label, string(g.state)+": "+a.indexes(g.tasks)+sharedNode(g.tasks, a.Tasks))
			label = ""
		}
	}
	if n := len(a.runTimes); n > 1 {
		f.add("Run time", fmt.Sprintf("median %s, from %s to %s, for those that completed",
			textfmt.Duration(a.runTimes[n/2]), textfmt.Duration(a.runTimes[0]), textfmt.Duration(a.runTimes[n-1])))
	}
	if a.gpuHours > 0 {
		f.add("Used", Hours(a.gpuHours)+" GPU-hours, in the last attempt of each "+a.noun())
	}
	if failed := table.Keep(a.Tasks, func(j *scoring.Job) bool { return endedBadly(j.State) }); len(failed) > 0 && !a.heterogeneous() {
		f.add("Rerun", "sbatch --array="+a.indexes(failed)+" with the same script")
	}
	return f
}

// indexes returns the tasks' indexes as sbatch --array takes them, such as 1-3,7.
func (a *Array) indexes(tasks []*scoring.Job) string {
	var parts []string
	first, previous := 0, -2
	for _, j := range tasks {
		text, _, _ := strings.Cut(strings.Trim(j.ID[len(a.ID)+1:], "[]"), "%")
		n, err := strconv.Atoi(text)
		switch {
		case err != nil: // this is a list already
			parts, n = append(parts, text), -2
		case n == previous+1:
			parts[len(parts)-1] = strconv.Itoa(first) + "-" + text
		default:
			parts, first = append(parts, text), n
		}
		previous = n
	}
	return strings.Join(parts, ",")
}

// sharedNode points out that several failed tasks all ran in one place, if the tasks that completed ran only elsewhere.
func sharedNode(failed, all []*scoring.Job) string {
	elsewhere := func(j *scoring.Job) bool { return !slices.Equal(j.Nodes, failed[0].Nodes) }
	completed := table.Keep(all, func(j *scoring.Job) bool { return j.State == cluster.Completed })
	if len(failed) < 2 || slices.ContainsFunc(failed, elsewhere) || len(completed) == 0 || len(table.Keep(completed, elsewhere)) < len(completed) {
		return ""
	}
	return "; all ran on " + hostlist.Fold(failed[0].Nodes) + ", where none completed"
}

// Notable returns at most n tasks. It prefers those that failed or have a finding, and then those that have not ended.
func (a *Array) Notable(n int) []*scoring.Job {
	sorted := table.SortedBy(a.Tasks, false, func(j *scoring.Job) (int32, float64, string) {
		switch {
		case endedBadly(j.State) || j.Health > scoring.HealthOK:
			return 0, 0, ""
		case !j.State.Final():
			return 1, 0, ""
		default:
			return 2, 0, ""
		}
	})
	return sorted[:min(n, len(sorted))]
}

// TaskColumns returns the columns of an array's tasks. They leave out what all the tasks share.
func TaskColumns(now func() time.Time) []table.Column[*scoring.Job] {
	return table.Without(JobsWithEnd(now), "NAME", "USER", "ACCOUNT", "PARTITION", "MFU FROM", "TEMP", "WAIT")
}

// ArrayColumns returns the JSON fields of an array's summary.
func ArrayColumns() []table.Column[*Array] {
	type row = *Array
	return []table.Column[row]{
		{Key: "id", Doc: table.Text.Doc("the id of the whole job"), Get: func(a row) table.Value { return table.TextValue(a.ID) }},
		{Key: "tasks", Doc: table.Number.Doc("how many tasks it has"), Get: func(a row) table.Value { return table.IntValue(a.count) }},
		{
			Key: "gpu_hours", Doc: table.Number.Doc("what the last attempts of its tasks have used"),
			Get: func(a row) table.Value { return table.NumberValue(a.gpuHours) },
		},
		table.Nested("states", "its tasks by state", []table.Column[taskGroup]{
			{Key: "state", Doc: table.Text.Doc("as in `jobs`"), Get: func(g taskGroup) table.Value { return table.TextValue(string(g.state)) }},
			{Key: "tasks", Doc: table.Number.Doc("how many are in that state"), Get: func(g taskGroup) table.Value { return table.IntValue(g.count) }},
		}, func(a row) []taskGroup { return a.states }),
	}
}

// Part returns the summary as the member "array" of a JSON report.
func (a *Array) Part() Part { return Part{Key: "array", Value: table.ObjectOf(ArrayColumns(), a)} }
