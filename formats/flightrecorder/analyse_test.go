package flightrecorder

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func readDumps(t *testing.T, pattern string) (dumps []*Dump) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		expect.OK(t, err)
		expect.Equal(t, Looks(data[:min(len(data), 256)]), true)
		d, err := Parse(path, data, time.Time{})
		expect.OK(t, err)
		dumps = append(dumps, d)
	}
	if dumps == nil {
		t.Fatal("no file matches", pattern)
	}
	return dumps
}

func without(dumps []*Dump, ranks ...int) []*Dump {
	return slices.DeleteFunc(slices.Clone(dumps), func(d *Dump) bool { return slices.Contains(ranks, d.Rank) })
}

func TestNamesTheInjectedRanksOfRealHangs(t *testing.T) {
	injected := map[string][]int{"gpu_error_1st": {12, 14}, "gpu_error_2nd": {9, 14}, "lock_gil_1st": {9, 14}, "lock_gil_2nd": {10, 15}}
	root := os.Getenv("GPUCTL_SAMPLES")
	if root == "" {
		t.Skip("GPUCTL_SAMPLES is not set")
	}
	for name, want := range injected {
		t.Run(name, func(t *testing.T) {
			dumps := readDumps(t, filepath.Join(root, "jobs/flight-recorder", name, "_dump_*"))
			r := Analyse(dumps, 0)
			t.Log(r.Summary)
			expect.Equal(t, r.Ranks, want)
			expect.Equal(t, Analyse(without(dumps, want...), 0).Ranks, want)
			for lost := range 16 {
				got := Analyse(without(dumps, lost), 0).Ranks
				if len(got) == 0 || slices.ContainsFunc(got, func(rank int) bool { return !slices.Contains(want, rank) }) {
					t.Errorf("without the dump of rank %d, got %v", lost, got)
				}
			}
		})
	}
}

// The fixtures come from PyTorch 2.13 under gloo. Rank 2 sleeps, rank 1 waits for it in one group, and rank 0 waits for both in another.
func TestGloo(t *testing.T) {
	for moment, want := range map[string][]int{"healthy": nil, "waiting": {2}, "timed-out": {2}} {
		for _, form := range []string{"rank_?", "rank_?.json", "rank_*"} {
			r := Analyse(readDumps(t, filepath.Join("testdata", moment, form)), 0)
			expect.Equal(t, r.Ranks, want)
			expect.Equal(t, r.Stuck, want != nil)
		}
	}
	healthy := readDumps(t, "testdata/healthy/rank_?")
	expect.Equal(t, Analyse(without(healthy, 1), 0), Result{Summary: "No rank waits for another in 2 dumps. There is no dump of rank 1."})
	expect.Contains(t, Analyse(append(healthy, readDumps(t, "testdata/waiting/rank_0")...), 0).Summary, "Rank 0 has dumps from different times")
}

// dumpText writes a dump in the JSON form. Each entry is "GROUP NUMBER STATE NAME". Group 0 has four ranks, group 1 ranks 0-1, and group 2 ranks 2-3.
func dumpText(entries string) string {
	var list []map[string]any
	for entry := range strings.SplitSeq(entries, "; ") {
		f := strings.SplitN(entry, " ", 4)
		list = append(list, map[string]any{
			"process_group": []string{f[0], "undefined"}, "collective_seq_id": json.Number(f[1]), "p2p_seq_id": json.Number(f[1]),
			"state": f[2], "retired": f[2] == "completed" || f[2] == "retired", "profiling_name": "nccl:" + f[3],
			"time_created_ns": clustertest.Noon().UnixNano(), "timeout_ms": 600_000,
		})
	}
	text, _ := json.Marshal(list)
	return `{"version":"2.10","pg_config":{"0":{"ranks":"[0, 1, 2, 3]"},"1":{"ranks":"[0, 1]"},"2":{"ranks":"[2, 3]"}},"entries":` + string(text) + "}"
}

func TestReasoning(t *testing.T) {
	const done, waits, retired = "0 5 completed all_reduce", "0 5 completed all_reduce; 0 6 scheduled all_reduce", "0 6 retired all_reduce"
	for _, c := range []struct {
		name    string
		ranks   [4]string // empty for no dump
		age     time.Duration
		want    []int
		summary string
	}{
		{name: "healthy", ranks: [4]string{done, done, done, done}, summary: "No rank waits"},
		{name: "late", ranks: [4]string{waits, done, waits, waits}, want: []int{1}, summary: "Rank 1 never issued all_reduce #6 in process group 0."},
		{name: "dumped in passing", ranks: [4]string{waits, done, waits, waits}, age: 20 * time.Millisecond, summary: "No rank waits"},
		{name: "dumped at different steps", ranks: [4]string{waits, done, "0 9 completed all_reduce; 0 10 started all_reduce", waits}, summary: "kept running"},
		{name: "across groups", ranks: [4]string{waits, waits, done + "; 2 1 scheduled all_gather", done}, want: []int{3}},
		{name: "along a pipeline", ranks: [4]string{"0 1 started recv 0<-1", "0 1 started recv 1<-2", "0 1 started recv 2<-3", done}, want: []int{3}},
		{name: "a finished batch", ranks: [4]string{"0 1 scheduled send 0->1; 0 1 completed coalesced; " + done, done, done, done}, summary: "No rank waits"},
		{name: "no dump", ranks: [4]string{waits, waits, waits, ""}, want: []int{3}, summary: "Rank 3 left no dump"},
		{name: "no dump of a bystander", ranks: [4]string{waits, done, waits, ""}, want: []int{1}, summary: "There is no dump of rank 3."},
		{name: "too few dumps", ranks: [4]string{waits}, summary: "There is no dump of ranks 1-3."},
		{name: "timed out", ranks: [4]string{retired, "", retired, retired}, age: 601 * time.Second, want: []int{1}},
		{name: "ended long ago", ranks: [4]string{retired, "", retired, retired}, summary: "No rank waits"},
		{name: "all arrived", ranks: [4]string{waits, waits, waits, waits}, summary: "No rank is late: ranks 0-3"},
		{name: "another call", ranks: [4]string{waits, waits, done + "; 0 6 scheduled barrier", waits}, want: []int{2}, summary: "rank 2 called barrier #6"},
		{name: "deadlock", ranks: [4]string{waits, waits, waits, done + "; 2 1 scheduled all_gather"}, summary: "do not show which rank"},
	} {
		t.Run(c.name, func(t *testing.T) {
			written := clustertest.Noon().Add(time.Hour)
			if c.age > 0 {
				written = clustertest.Noon().Add(c.age)
			}
			var dumps []*Dump
			for rank, entries := range c.ranks {
				if entries != "" {
					d, err := Parse(fmt.Sprint("trace_", rank), []byte("\ufeff"+dumpText(entries)+"\r\n"), written)
					expect.OK(t, err)
					dumps = append(dumps, d)
				}
			}
			r := Analyse(dumps, 0)
			expect.Equal(t, r.Ranks, c.want)
			expect.Contains(t, r.Summary, c.summary)
		})
	}
}

func TestBadFiles(t *testing.T) {
	good := dumpText("0 1 completed barrier")
	for _, c := range []struct{ name, text, want string }{
		{"trace", good, "does not end with its rank"},
		{"trace_20260302", good, "does not end with its rank"},
		{"trace_0", good[:50], "unexpected EOF"},
		{"trace_0", `{"loss": 1}`, "not a flight-recorder dump"},
		{"trace_0", "\x80\x02ccollections\nOrderedDict\n.", "not plain data"},
		{"trace_0", strings.Repeat(" ", int(MaxBytes)+1), "64 MiB"},
	} {
		_, err := Parse(c.name, []byte(c.text), time.Time{})
		expect.Fails(t, err, c.want)
	}
}

func FuzzAnalyse(f *testing.F) {
	pickled, err := os.ReadFile("testdata/waiting/rank_1")
	expect.OK(f, err)
	other := dumpText("0 5 completed all_reduce; 0 6 scheduled all_reduce")
	clustertest.FuzzText(f, func(t *testing.T, text string) {
		first, _ := Parse("0", []byte(other), time.Time{})
		second, err := Parse("1", []byte(text), clustertest.Noon())
		if err != nil {
			return
		}
		if r := Analyse([]*Dump{first, second}, 0); r.Summary == "" || !slices.IsSorted(r.Ranks) || len(r.Ranks) > 0 && !r.Stuck {
			t.Errorf("got %+v", r)
		}
	}, string(pickled), other, dumpText("0 1 started recv 1<-2; 1 3 retired barrier"))
}
