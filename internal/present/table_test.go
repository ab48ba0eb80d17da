package present_test

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func jobs() []*scoring.Job {
	job := func(id, user string, mfu scoring.Figure, nodes ...string) *scoring.Job {
		j := scoring.NewJob(clustertest.Job(id, nodes...))
		j.MFUPercent = mfu
		j.User = user
		return j
	}
	return []*scoring.Job{
		job("9", "ana", scoring.Figure{}, "n1"),
		job("10", "bob", scoring.Figure{Value: 41.25, Known: true}, "n2", "n3"),
		job("11", "ana", scoring.Figure{Value: 7, Known: true, Stale: true}, "n10"),
	}
}

var columns = present.Jobs(clustertest.Noon)

func ids(rows []*scoring.Job) string {
	var ids []string
	for _, j := range rows {
		ids = append(ids, j.ID)
	}
	return strings.Join(ids, " ")
}

func TestFilter(t *testing.T) {
	for expression, want := range map[string]string{
		"": "9 10 11", "BOB": "10", "n[1-2]": "9 10", "user=ana mfu<20": "11", "mfu_percent>=7": "10 11", "mfu!=7": "10",
		"nodes=n[3,10]": "10 11", "user!=ana": "10", "time>30m gpus=8": "9 11",
	} {
		keep, err := table.Filter(columns, expression)
		expect.OK(t, err)
		expect.Equal(t, expression+": "+ids(slices.DeleteFunc(jobs(), func(j *scoring.Job) bool { return !keep(j) })), expression+": "+want)
	}
	for expression, why := range map[string]string{"colour=red": "choose from job, name", "mfu<low": "needs a number", "user>ana": "is text"} {
		_, err := table.Filter(columns, expression)
		expect.Fails(t, err, why)
	}
}

func TestUnknownSortsLastEitherWay(t *testing.T) {
	mfu := &columns[slices.IndexFunc(columns, func(c table.Column[*scoring.Job]) bool { return c.Title == "MFU" })]
	for descending, want := range map[bool]string{false: "11 10 9", true: "10 11 9"} {
		expect.Equal(t, ids(table.Sorted(jobs(), mfu, descending)), want)
	}
}

func hostile() []*scoring.Job {
	rows := jobs()
	rows[0].Name = clustertest.Hostile + "\u009b"
	return rows
}

func expectPrintable(t *testing.T, out string) {
	t.Helper()
	if strings.ContainsFunc(strings.ReplaceAll(out, "\n", ""), textfmt.ActsOnTerminal) {
		t.Errorf("it would act on a terminal: %q", out)
	}
}

func TestText(t *testing.T) {
	var out strings.Builder
	expect.OK(t, table.WriteText(&out, columns, hostile()))
	expectPrintable(t, out.String())
	expect.Equal(t, strings.Count(out.String(), "\n"), 4)
	expect.Contains(t, out.String(), `\x1b[2J é漢`, " ~41.2% ", " ~7.0% (stale) ", " – ")
}

func TestJSONKeepsTextWholeAndUnknownNull(t *testing.T) {
	var out strings.Builder
	expect.OK(t, present.WriteJSON(&out, &cluster.Snapshot{Mode: cluster.Live}, columns, hostile()))
	expectPrintable(t, out.String())
	var got struct{ Items []map[string]any }
	expect.OK(t, json.Unmarshal([]byte(out.String()), &got))
	expect.Equal(t, []any{got.Items[0]["name"], got.Items[0]["mfu_percent"], got.Items[1]["mfu_percent"], got.Items[1]["nodes"]},
		[]any{hostile()[0].Name, nil, 41.25, []any{"n2", "n3"}})
	expect.Equal(t, []any{got.Items[0]["mfu_stale"], got.Items[1]["mfu_stale"], got.Items[2]["mfu_stale"]}, []any{nil, false, true})
}

func TestCSVHoldsNoFormula(t *testing.T) {
	var out strings.Builder
	expect.OK(t, table.WriteCSV(&out, columns, hostile()))
	expectPrintable(t, out.String())
	records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	expect.OK(t, err)
	expect.Equal(t, []any{len(records), records[0][1], records[1][1][:9]}, []any{4, "name", "'=1+1 'a'"})
	expect.Equal(t, records[1][slices.Index(records[0], "mfu_percent")], "")
}
