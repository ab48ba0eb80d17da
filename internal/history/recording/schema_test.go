package recording

import (
	"fmt"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

// leftOut lists the fields that are deliberately not recorded, with the reason.
var leftOut = map[string]string{
	"Update.Past":     "people share recordings, and the history covers far more than the time that they chose to record",
	"Xid.Uptime":      "it only matches an Xid with the history's copy",
	"Xid.Restored":    "merging sets it",
	"Site.Address":    "it only names the history's file",
	"Site.NativeName": "it only serves a client of the server",
	"Update.PlotData": "it serves one chart, and no score depends on it",
	"Update.Hang":     "it is read with one viewer's rights, and its stacks may hold secrets",
}

// fill sets everything that is reachable from v to a distinct value.
func fill(t *testing.T, v reflect.Value, n *int) {
	*n++
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString(fmt.Sprint("text", *n))
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(*n))
	case reflect.Uint8:
		v.SetUint(1)
	case reflect.Float32, reflect.Float64:
		v.SetFloat(float64(*n) / 7)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), n)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i), n)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key, n)
		fill(t, value, n)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		if at, ok := v.Addr().Interface().(*time.Time); ok {
			*at = time.Unix(1_790_000_000+int64(*n), int64(*n))
			return
		}
		for field, value := range v.Fields() {
			if leftOut[v.Type().Name()+"."+field.Name] == "" {
				fill(t, value, n)
			}
		}
		if g, ok := v.Addr().Interface().(*cluster.GPU); ok {
			g.Readings[cluster.SwitchFabric].Value = float64(cluster.FabricFailed)
		}
	default:
		t.Fatalf("the format has no way to hold a %s", v.Type())
	}
}

func write(t testing.TB, updates ...cluster.Update) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.rec")
	r, err := Create(path, Header{Cluster: "test", Start: time.Unix(1_790_000_000, 0)}, Options{LogText: true})
	expect.OK(t, err)
	for _, u := range updates {
		r.Add(u)
	}
	expect.OK(t, r.Close())
	return path
}

func open(t testing.TB, path string) *File {
	t.Helper()
	r, err := Open(path)
	expect.OK(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func roundTrip(t *testing.T, u cluster.Update) cluster.Update {
	t.Helper()
	got, err := open(t, write(t, u)).Update(0)
	expect.OK(t, err)
	return got
}

// If this fails, give the new field or metric a name in a schema file, or list it in leftOut.
func TestEveryFieldAndMetricIsRecorded(t *testing.T) {
	var u cluster.Update
	fill(t, reflect.ValueOf(&u).Elem(), new(int))
	expect.Equal(t, roundTrip(t, u), u)
}

func TestEveryConstantHasANameOfItsOwn(t *testing.T) {
	named := map[string][]string{
		"GPUMetric": append(slices.Clip(gpuMetrics), "switch_fabric"), "PortMetric": portMetrics, "HostMetric": hostMetrics, "MountMetric": mountMetrics,
		"Subsystem": subsystems, "FabricState": fabricStates, "Role": roles, "MarkKind": markKinds,
		"LimitLevel": limitLevels, "LimitScope": limitScopes, "LimitMeasure": limitMeasures,
	}
	files, err := filepath.Glob("../../../cluster/*.go")
	expect.OK(t, err)
	declared := map[string]int{}
	for _, path := range files {
		source, err := os.ReadFile(path)
		expect.OK(t, err)
		file, err := parser.ParseFile(gotoken.NewFileSet(), path, source, 0)
		expect.OK(t, err)
		for _, decl := range file.Decls {
			if block, ok := decl.(*ast.GenDecl); ok && block.Tok == gotoken.CONST {
				for _, spec := range block.Specs {
					if !strings.HasPrefix(spec.(*ast.ValueSpec).Names[0].Name, "Num") {
						declared[fmt.Sprint(block.Specs[0].(*ast.ValueSpec).Type)]++
					}
				}
			}
		}
	}
	for typ, names := range named {
		distinct := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
		if len(distinct) != declared[typ] {
			t.Errorf("cluster.%s has %d constants and %d names", typ, declared[typ], len(distinct))
		}
	}
}

func TestZeroEmptyAndUnknownStayDistinct(t *testing.T) {
	o := &cluster.Origin{Source: "a"}
	var g cluster.GPU
	g.Readings[cluster.UtilPercent] = o.Read(0)
	got := roundTrip(t, cluster.Update{
		Inventory: &cluster.Inventory{Origin: o, Machines: []cluster.Machine{{}, {IndicesInUse: []int{}}, {IndicesInUse: []int{0}}}},
		Reports:   []cluster.Report{{Origin: o, GPUs: []cluster.GPU{g}}},
		Activity:  &cluster.Activity{Origin: o, Nodes: map[string][]cluster.Period{"n": cluster.UnknownPeriods(1)}},
	})
	m, r := got.Inventory.Machines, got.Reports[0].GPUs[0].Readings
	for claim, holds := range map[string]bool{
		"a nil slice is nil":               m[0].IndicesInUse == nil,
		"an empty slice is not nil":        m[1].IndicesInUse != nil,
		"a zero item is kept":              len(m[2].IndicesInUse) == 1,
		"a reading of zero has its origin": r[cluster.UtilPercent].Origin == got.Inventory.Origin,
		"an unknown reading is unknown":    !r[cluster.TempCelsius].Known(),
		"NaN is NaN":                       math.IsNaN(float64(got.Activity.Nodes["n"][0].Watts)),
	} {
		if !holds {
			t.Errorf("after a round trip, it is false that %s", claim)
		}
	}
}

func TestFloatsLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Float64().Draw(t, "v")
		if c := (byteReader{data: appendFloat(nil, v)}); c.float() != v || c.failed {
			t.Fatal("it changed")
		}
	})
}

func TestUnknownNamesAreSkipped(t *testing.T) {
	c := new(coder)
	c.group("site", func() {
		c.group("cooling", func() { text(c, "name", new("liquid")) })
		text(c, "user", new("ana"))
		text(c, "name", new("atlas"))
	})
	var u cluster.Update
	entry(newReadingCoder(c.tokens), &u)
	expect.Equal(t, u.Site, &cluster.Site{Name: "atlas", User: "ana"})
}
