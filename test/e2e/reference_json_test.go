package e2e

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/accept"
	"gpuctl/internal/present/doctor"
	"gpuctl/internal/present/report"
	"gpuctl/internal/present/settings"
	"gpuctl/internal/present/table"
	"gpuctl/test/expect"
	"gpuctl/test/golden"
)

// A shape lists the fields of the JSON objects that one command prints.
type shape struct {
	name    string
	fields  []table.Spec
	extends string // the name of another shape whose fields this one includes
	note    string
}

// shapes returns every shape. TestGoldenJSON checks each against what its command prints.
func shapes() []shape {
	other := new(present.Summary)
	resultsByID := func(plan cluster.Plan) []table.Spec { return table.Specs(present.Results(&plan)) }
	return []shape{
		{name: "envelope", fields: table.Specs(present.Envelope(nil)), note: "Every report begins with these, and has its rows under `items`."},
		{name: "status", fields: table.Specs(present.Status())},
		{name: "fleet", fields: table.Specs(present.ClusterColumns()), extends: "status"},
		{name: "nodes", fields: table.Specs(present.Nodes())},
		{name: "nodes --out-of-service", fields: table.Specs(present.Absences())},
		{name: "node", fields: table.Specs(report.NodeColumns(nil)), extends: "nodes"},
		{name: "gpus", fields: table.Specs(present.GPUs(nil))},
		{name: "ports", fields: table.Specs(present.Ports(nil))},
		{name: "jobs", fields: table.Specs(present.Jobs(nil))},
		{name: "job", fields: table.Specs(present.JobReports(nil)), extends: "jobs"},
		{name: "findings", fields: table.Specs(present.Findings(nil)), note: "The costliest comes first."},
		{name: "events", fields: table.Specs(present.Events(nil)), note: "The newest comes first."},
		{name: "lemons", fields: table.Specs(present.Lemons()), note: "The worst comes first."},
		{name: "repairs", fields: table.Specs(present.Repairs(nil)), note: "Those that need a person come first, and those that have returned last."},
		{name: "handover", fields: table.Specs(report.HandoverColumns(nil)), note: "It has one item."},
		{name: "queue", fields: table.Specs(append(present.Queues(nil), present.TargetColumns(nil)...)), note: "The cluster comes first."},
		{name: "queue --free", fields: table.Specs(present.VacanciesFor(nil, 1))},
		{name: "goodput", fields: table.Specs(append(present.Tallies(nil), present.TimelineColumn(nil))), note: "The cluster comes first."},
		{name: "goodput --failures size", fields: table.Specs(present.JobSizes(nil))},
		{name: "goodput --failures cause", fields: table.Specs(present.FailureCauses())},
		{name: "goodput --failures node", fields: table.Specs(present.Culprits())},
		{name: "usage", fields: table.Specs(present.Usages(nil, nil)), note: "The cluster comes first."},
		{name: "score", fields: table.Specs(present.Categories()), note: "The envelope also has a [`summary`](#summary)."},
		{name: "score --criteria", fields: table.Specs(report.Score{Other: other}.CriteriaColumns())},
		{
			name: "score --compare", fields: table.Specs(present.Differences(other)),
			note: "These are of CSV alone. JSON has the saved [summary](#summary) as `other`.",
		},
		{name: "summary", fields: summarySpecs(), note: "One object, in the envelope of `score`. It is what `--compare` reads."},
		{
			name: "array", fields: table.Specs(present.ArrayColumns()),
			note: "One object, in the envelope of `job` for a whole array. Its items are then its tasks, with the fields of `jobs`.",
		},
		{name: "wait", fields: table.Specs(present.WaitOutcomes(nil)), note: "One object, in the envelope of `job --wait`."},
		{name: "period", fields: table.Specs(present.Periods()), note: "One object, in the envelope of `goodput`, `usage`, `queue` and `lemons`."},
		{name: "mfu", fields: table.Specs(present.MFUEstimates())},
		{name: "diagnose", fields: table.Specs(present.Diagnoses())},
		{name: "storage", fields: table.Specs(present.Stores(nil))},
		{name: "managed", fields: table.Specs(present.ManagedClusters(nil))},
		{name: "accept", fields: table.Specs(accept.Columns())},
		{name: "doctor", fields: table.Specs(doctor.Columns())},
		{name: "drain", fields: resultsByID(cluster.Plan{}), note: "`undrain` and `reboot` print the same."},
		{name: "requeue", fields: resultsByID(cluster.Plan{Job: new(cluster.Job)}), note: "`cancel` and `tell` print the same."},
		{name: "evict", fields: resultsByID(cluster.Plan{Request: cluster.Request{Action: cluster.Evict}})},
		{name: "exec", fields: table.Specs(present.OutputGroups()), note: "The largest group comes first. With `--dry-run` it prints the fields of `drain`."},
		{name: "test", fields: table.Specs(present.TestResults()), note: "With `--dry-run` it prints the fields of `drain`."},
		{name: "repair", fields: table.Specs(present.RepairResults(nil)), note: "`roll` prints the same. With `--dry-run` both print the fields of `drain`."},
		{name: "journal", fields: table.Specs(present.Journal()), note: "The oldest comes first."},
		{name: "config show", fields: table.Specs(settings.Columns())},
	}
}

func fieldsOf(name string) []table.Spec {
	for _, s := range shapes() {
		if s.name == name {
			return s.fields
		}
	}
	return nil
}

func summarySpecs() (specs []table.Spec) {
	kinds := map[reflect.Type]table.Kind{
		reflect.TypeFor[string](): table.Text, reflect.TypeFor[time.Time](): table.Time, reflect.TypeFor[[]string](): table.List,
		reflect.TypeFor[float64](): table.Number, reflect.TypeFor[*float64](): table.Number,
		reflect.TypeFor[map[string]string](): table.Pairs, reflect.TypeFor[map[string]*float64](): table.Pairs,
	}
	for f := range reflect.TypeFor[present.Summary]().Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		specs = append(specs, table.Spec{Key: key, Doc: kinds[f.Type].Doc(f.Tag.Get("doc"))})
	}
	return specs
}

var kindNames = map[table.Kind]string{
	table.Text: "text", table.Number: "number", table.Bool: "boolean", table.Time: "time",
	table.List: "list of text", table.Numbers: "list of numbers", table.Pairs: "object", table.Objects: "list of objects",
}

// flatten lists fields by their full paths. If a field's parts are a known shape, it links to that shape instead of listing them.
func flatten(prefix string, fields []table.Spec) (flat []table.Spec) {
	all := shapes()
	for _, f := range fields {
		f.Key = prefix + f.Key
		if at := slices.IndexFunc(all, func(s shape) bool { return reflect.DeepEqual(s.fields, f.Parts) }); at >= 0 {
			f.Meaning += ", as in " + linkTo(all[at].name)
			f.Parts = nil
		}
		flat = append(append(flat, f), flatten(f.Key+"[].", f.Parts)...)
	}
	return flat
}

func linkTo(name string) string {
	return "[`" + name + "`](#" + strings.ReplaceAll(name, " ", "-") + ")"
}

func TestGoldenJSONReference(t *testing.T) {
	page := golden.NewPage("JSON and CSV fields", "the columns in internal/present")
	page.Block("What `-o json` prints, in schema %d. Any value but a list of objects may be `null`, which means that it is not known or does not apply.\n"+
		"A name ends in its unit, and a time is text in RFC 3339, in UTC. "+
		"[CSV](../operate/reports.md#json-and-csv) has the items' fields, but for lists of objects.", present.Schema)
	for _, s := range shapes() {
		page.Block("## %s", s.name)
		if s.note != "" {
			page.Block("%s", s.note)
		}
		own := s.fields
		if s.extends != "" {
			page.Block("The fields of %s, and:", linkTo(s.extends))
			shared := fieldsOf(s.extends)
			own = slices.DeleteFunc(own, func(f table.Spec) bool {
				return slices.ContainsFunc(shared, func(other table.Spec) bool { return f.Key == other.Key && f.Doc == other.Doc })
			})
			expect.Equal(t, len(s.fields)-len(own), len(shared))
		}
		var rows [][]string
		for _, f := range flatten("", own) {
			if f.Meaning == "" || kindNames[f.Kind] == "" {
				t.Errorf("%s of %s needs a Doc", f.Key, s.name)
			}
			rows = append(rows, []string{golden.Code(f.Key), kindNames[f.Kind], golden.Sentence(f.Meaning)})
		}
		page.Table([]string{"Field", "Type", "Meaning"}, rows)
	}
	golden.File(t, "../../docs/reference/json.md", page.String())
}

var snakeCase = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

func TestGoldenJSONFields(t *testing.T) {
	var lines []string
	var promise func(prefix string, fields []table.Spec)
	promise = func(prefix string, fields []table.Spec) {
		for _, f := range fields {
			if !snakeCase.MatchString(f.Key) || (f.Kind == table.Time) != strings.HasSuffix("_"+f.Key, "_time") {
				t.Errorf("%s%s must be in snake_case, and end in time only if it is one", prefix, f.Key)
			}
			lines = append(lines, prefix+f.Key+" "+kindNames[f.Kind])
			promise(prefix+f.Key+"[].", f.Parts)
		}
	}
	for _, s := range shapes() {
		promise(s.name+": ", s.fields)
	}
	golden.Promised(t, "testdata/promised-json.txt", lines)
}
