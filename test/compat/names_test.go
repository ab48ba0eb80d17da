package compat

import (
	"cmp"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"gpuctl/formats/stream"
	"gpuctl/scoring"
	"gpuctl/test/expect"
	"gpuctl/test/golden"
)

func TestGoldenGoNames(t *testing.T) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	for _, name := range []string{"scoring", "sources", "themes", "tui"} {
		_, err := os.ReadDir("../../" + name) // This makes go test's cache depend on the package's files.
		expect.OK(t, err)
		pkg, err := compiled.Import("gpuctl/" + name)
		expect.OK(t, err)
		golden.Promised(t, "testdata/promised-"+name+".txt", newAPI(pkg).lines())
	}
}

// Attestation files and saved scores refer to criteria by ID, so the IDs must not change.
func TestGoldenCriteria(t *testing.T) {
	var ids []string
	for _, row := range scoring.Catalogue() {
		ids = append(ids, row.ID)
	}
	golden.Promised(t, "testdata/promised-criteria.txt", ids)
}

// Snoozes, alerts and scripts refer to rules by name, so the names must not change. Each rule also needs a row in the manual.
func TestGoldenRules(t *testing.T) {
	source, err := os.ReadFile("../../scoring/internal/findings/finding.go")
	expect.OK(t, err)
	manual, err := os.ReadFile("../../docs/operate/findings.md")
	expect.OK(t, err)
	var rules []string
	for _, constant := range regexp.MustCompile(`(?m)^\t[A-Z]\w* += "([a-z-]+)"$`).FindAllSubmatch(source, -1) {
		rules = append(rules, string(constant[1]))
		if !strings.Contains(string(manual), golden.Code(string(constant[1]))) {
			t.Errorf("docs/operate/findings.md has no row for the rule %s", constant[1])
		}
	}
	golden.Promised(t, "testdata/promised-rules.txt", rules)
}

// The agent and gpuctl may come from different releases, so the stream's fields must not change.
// Package exporter checks the names of the readings, as metrics.
func TestGoldenStream(t *testing.T) {
	golden.Promised(t, "testdata/promised-stream.txt", jsonFields("", reflect.TypeFor[stream.Sample]()))
}

func jsonFields(prefix string, of reflect.Type) (lines []string) {
	for f := range of.Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Type.Kind() == reflect.Slice && f.Type.Elem().Kind() == reflect.Struct {
			lines = append(lines, jsonFields(prefix+key+"[].", f.Type.Elem())...)
		} else {
			lines = append(lines, prefix+key+" "+f.Type.String())
		}
	}
	return lines
}

// An api is what a package exports.
type api struct {
	*types.Package
	// aliases maps an aliased type to the package's own name for it, so that the type may move without breaking a promise.
	aliases map[string]string
}

func newAPI(pkg *types.Package) api {
	a := api{pkg, map[string]string{}}
	for _, name := range pkg.Scope().Names() {
		if t, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && t.Exported() && t.IsAlias() {
			a.aliases[a.typeString(types.Unalias(t.Type()))] = name
		}
	}
	return a
}

func (a api) lines() (lines []string) {
	for _, name := range a.Scope().Names() {
		switch object := a.Scope().Lookup(name); {
		case !object.Exported():
		case isType(object):
			lines = append(lines, a.ofType(name, types.Unalias(object.Type()))...)
		default:
			lines = append(lines, name+" "+a.typeString(object.Type()))
		}
	}
	return lines
}

func isType(object types.Object) bool {
	_, is := object.(*types.TypeName)
	return is
}

// ofType lists a type with its own fields and methods. An embedded type is listed only as a field.
func (a api) ofType(name string, t types.Type) (lines []string) {
	member := func(object types.Object) {
		if object.Exported() {
			lines = append(lines, name+"."+object.Name()+" "+a.typeString(object.Type()))
		}
	}
	switch under := t.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, name+" is a struct")
		for field := range under.Fields() {
			member(field)
		}
	case *types.Interface:
		lines = append(lines, name+" is an interface")
		for method := range under.Methods() {
			member(method)
		}
	default:
		lines = append(lines, name+" is "+a.typeString(under))
	}
	if named, ok := t.(*types.Named); ok {
		for method := range named.Methods() {
			member(method)
		}
	}
	return lines
}

var qualified = regexp.MustCompile(`\w+\.\w+`)

// typeString formats a type without the names of its parameters, because no caller depends on those.
func (a api) typeString(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var all []*types.Var
			for v := range tuple.Variables() {
				all = append(all, types.NewParam(token.NoPos, nil, "", v.Type()))
			}
			return types.NewTuple(all...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	text := types.TypeString(t, func(pkg *types.Package) string {
		if pkg == a.Package {
			return ""
		}
		return pkg.Name()
	})
	return qualified.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(a.aliases[name], name) })
}
