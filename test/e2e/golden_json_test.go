package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/internal/present/table"
	"gpuctl/test/expect"
	"gpuctl/test/golden"
)

var storedFiles = strings.NewReplacer(
	"@demo", "--replay ../compat/testdata/format1/demo.rec",
	"@queue", "--replay ../compat/testdata/format1/queue.rec",
	"@kubernetes", "--replay ../compat/testdata/format1/kubernetes.rec",
	"@openstack", "--replay ../compat/testdata/format1/openstack.rec",
	"@", "../compat/testdata/format1/",
)

// Each of goldenRuns has a golden file, the shape of its items, and its arguments. In those, @ stands for a stored file.
var goldenRuns = []struct{ file, shape, args string }{
	{"status", "status", "@demo status"},
	{"fleet", "fleet", "--config testdata/fleet.yaml fleet"},
	{"nodes", "nodes", "@demo nodes"},
	{"nodes-out-of-service", "nodes --out-of-service", "@kubernetes nodes --out-of-service"},
	{"node", "node", "@demo node gpu0001"},
	{"gpus", "gpus", "@demo gpus"},
	{"ports", "ports", "@demo ports"},
	{"jobs", "jobs", "@demo jobs"},
	{"jobs-since", "jobs", "@demo jobs --since 2h --filter state=failed"},
	{"job", "job", "@demo job 87001"},
	{"job-pending", "job", "@queue job 87037"},
	{"findings", "findings", "@demo findings"},
	{"events", "events", "@demo events"},
	{"lemons", "lemons", "@demo lemons"},
	{"repairs", "repairs", "@kubernetes repairs"},
	{"handover", "handover", "@demo handover"},
	{"queue", "queue", "@demo --config testdata/targets.yaml queue"},
	{"queue-free", "queue --free", "@kubernetes queue --free 1"},
	{"goodput", "goodput", "@demo goodput"},
	{"goodput-failures-size", "goodput --failures size", "@demo goodput --failures size"},
	{"goodput-failures-cause", "goodput --failures cause", "@demo goodput --failures cause"},
	{"goodput-failures-node", "goodput --failures node", "@demo goodput --failures node"},
	{"usage", "usage", "@demo --config testdata/targets.yaml usage"},
	{"score", "score", "@demo score --compare @score.json"},
	{"score-criteria", "score --criteria", "@demo score --criteria --attest @attest.yaml --compare @score.json --filter result=fail"},
	{"mfu", "mfu", "mfu --gpu-model A100 --gpus 8 --params 7.5B --tokens-per-second 24000"},
	{"diagnose", "diagnose", "diagnose testdata/crash.log"},
	{"storage", "storage", "@openstack storage"},
	{"managed", "managed", "@openstack managed"},
	{"accept", "accept", "@demo accept --expect @order.yaml"},
	{"doctor", "doctor", "@demo doctor"},
	{"drain", "drain", "--demo --nodes 8 drain gpu0001 --reason fan --yes"},
	{"undrain", "drain", "--demo --nodes 8 undrain gpu0001 --yes"},
	{"reboot", "drain", "--demo --nodes 8 reboot gpu0001 --reason fan --dry-run"},
	{"requeue", "requeue", "--demo --nodes 8 requeue 87001 --yes"},
	{"journal", "journal", "--config testdata/targets.yaml journal"},
	{"config-show", "config show", "--config testdata/targets.yaml config show --filter origin=user"},
	{"kubernetes-nodes", "nodes", "@kubernetes nodes"},
	{"kubernetes-jobs", "jobs", "@kubernetes jobs"},
	{"openstack-nodes", "nodes", "@openstack nodes"},
	{"openstack-jobs", "jobs", "@openstack jobs"},
}

func TestGoldenJSON(t *testing.T) {
	for _, run := range goldenRuns {
		t.Run(run.file, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, "-o", "json")
			u.env = append(u.env, "TZ=UTC", "PATH=") // With no PATH, it finds no cluster on this machine.
			out, _ := u.run(0, strings.Fields(storedFiles.Replace(run.args))...)
			goldenJSON(t, run.file, run.shape, out)
		})
	}
}

func TestGoldenJSONOfARepair(t *testing.T) {
	out, _ := newUser(t, "-o", "json").run(3, "--demo", "--nodes", "16", "repair", "gpu0014", "--yes") // Someone else holds that node.
	goldenJSON(t, "repair", "repair", out)
}

func TestAComparisonInCSVHasItsShape(t *testing.T) {
	out, _ := newUser(t).run(0, strings.Fields(storedFiles.Replace("@demo score --compare @score.json -o csv"))...)
	heading, _, _ := strings.Cut(out, "\n")
	expect.Equal(t, strings.Split(heading, ","), keysOf(fieldsOf("score --compare")))
}

func keysOf(fields []table.Spec) (keys []string) {
	for _, f := range fields {
		keys = append(keys, f.Key)
	}
	return keys
}

type object = map[string]any

// goldenJSON checks the whole report against its shape, and compares its first rows with a golden file.
func goldenJSON(t *testing.T, file, shape, out string) {
	t.Helper()
	var printed object
	expect.OK(t, json.Unmarshal([]byte(out), &printed))
	if items, _ := printed["items"].([]any); len(items) == 0 {
		t.Errorf("it has no items:\n%s", out)
	}
	fields := append(fieldsOf("envelope"), table.Spec{Key: "items", Doc: table.Objects.Doc(""), Parts: fieldsOf(shape)})
	for _, key := range []string{"summary", "other"} {
		if summary, ok := printed[key].(object); ok {
			fields = append(fields, table.Spec{Key: key, Doc: table.Pairs.Doc("")})
			omitted := func(f table.Spec) bool { return f.Key == "evidence_problems" && summary[f.Key] == nil }
			expectFields(t, summary, slices.DeleteFunc(fieldsOf("summary"), omitted))
			const keptPrefix = "security.p"
			maps.DeleteFunc(summary["criteria"].(object), func(id string, _ any) bool { return !strings.HasPrefix(id, keptPrefix) })
		}
	}
	if period, ok := printed["period"].(object); ok {
		fields = append(fields, table.Spec{Key: "period", Doc: table.Pairs.Doc("")})
		expectFields(t, period, fieldsOf("period"))
	}
	expectFields(t, printed, fields)

	if printed["mode"] != "replay" { // The times come from this machine's clock, so they differ on each run.
		printed["time"] = "now"
		for _, source := range printed["sources"].([]any) {
			source.(object)["age_seconds"] = 0
		}
	}
	items := printed["items"].([]any)
	shorten(printed)
	printed["items"] = items[:min(2, len(items))]
	text, err := json.MarshalIndent(printed, "", " ")
	expect.OK(t, err)
	golden.File(t, "testdata/schema1/"+file+".json", string(text)+"\n")
}

// expectFields checks that an object has exactly these fields, and that each is null or of its documented kind.
func expectFields(t *testing.T, o object, fields []table.Spec) {
	t.Helper()
	for _, f := range fields {
		value, kind := o[f.Key], f.Kind
		switch v := value.(type) {
		case nil:
			if kind == table.Objects { // A list of objects may be empty, but never null.
				kind = table.Missing
			}
		case bool:
			kind = table.Bool
		case float64:
			kind = table.Number
		case object:
			kind = table.Pairs
		case string:
			if _, err := time.Parse(time.RFC3339, v); err != nil || kind != table.Time {
				kind = table.Text
			}
		case []any:
			kind = kindOfList(t, v, f)
		}
		if kind != f.Kind {
			t.Errorf("%s is %v, and its Doc says %s", f.Key, value, kindNames[f.Kind])
		}
	}
	expect.Equal(t, slices.Sorted(maps.Keys(o)), slices.Sorted(slices.Values(keysOf(fields))))
}

func kindOfList(t *testing.T, items []any, f table.Spec) table.Kind {
	t.Helper()
	kind := table.List
	if len(items) == 0 && (f.Kind == table.Objects || f.Kind == table.Numbers) {
		kind = f.Kind
	}
	for _, item := range items {
		if _, ok := item.(float64); ok {
			kind = table.Numbers
		}
		if o, ok := item.(object); ok {
			kind = table.Objects
			expectFields(t, o, f.Parts)
		}
	}
	return kind
}

// shorten cuts every list of objects down to its first element.
func shorten(o object) {
	for key, value := range o {
		items, _ := value.([]any)
		for _, item := range items {
			if inner, ok := item.(object); ok {
				shorten(inner)
				o[key] = items[:1]
			}
		}
	}
}
