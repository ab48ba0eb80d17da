package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"gpuctl/formats/limit"
	"gpuctl/internal/config/yamlfile"
	"gpuctl/internal/config/yamlfile/yamltest"
	"gpuctl/test/expect"
)

type settings struct {
	List   []string                `yaml:"list"`
	Texts  map[string]string       `yaml:"texts"`
	Prices map[string]float64      `yaml:"prices"`
	Sites  []yamlfile.Entry[place] `yaml:"sites"`
}

type place struct {
	Host string `yaml:"host"`
	Port int    `yaml:"port"`
}

func load(path string) (s settings, err error) {
	err = read(path, &s)
	return s, err
}

func read(path string, into any) error {
	f, err := yamlfile.Open(path)
	if err != nil {
		return err
	}
	return f.Apply(into)
}

// lines repeats a line, in which %[1]d counts from 1 and %[2]d from 0.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i+1, i)
	}
	return text.String()
}

const merging = `sites:
  a: &a {host: &h one, port: 1}
  b: &b {<<: *a, port: 2}
  c: {host: three, <<: [*b, *a]}
texts: {<<: *b, also: *h}
`

func TestAliasesAndMergesAreWrittenOut(t *testing.T) {
	s, err := load(yamltest.Save(t, merging))
	expect.OK(t, err)
	expect.Equal(t, []place{s.Sites[1].Value, s.Sites[2].Value}, []place{{"one", 2}, {"three", 2}})
	expect.Equal(t, s.Texts, map[string]string{"host": "one", "port": "2", "also": "one"})
}

func TestAMapAddsToThatOfAnEarlierFile(t *testing.T) {
	s := settings{Texts: map[string]string{"a": "site", "b": "site", "c": "site"}}
	expect.OK(t, read(yamltest.Save(t, "texts: {b: mine, c: , d: }"), &s))
	expect.Equal(t, s.Texts, map[string]string{"a": "site", "b": "mine", "c": "site", "d": ""})
}

func TestAMistakeInAMapHasItsOwnLine(t *testing.T) {
	for text, message := range map[string]string{
		"prices:\n  a: 1\n  b: 2,50": `line 3: prices.b must be a number of 0 or more, without a unit, not "2,50"`,
		"prices:\n  a: .inf":         "line 2: prices.a must be a number",
		"texts:\n  a: x\n  a: y":     "line 3: a is already in texts, on line 2",
		"texts:\n  a: [x]":           "line 2: texts.a must be a single text value, not a list",
		"texts: x":                   "line 1: texts must be indented lines",
		"texts:\n  <<: x":            `line 2: << merges a section, not a single text value`,
	} {
		_, err := load(yamltest.Save(t, text))
		expect.Fails(t, err, message)
	}
}

func TestWhatPassesALimitIsRefusedByName(t *testing.T) {
	for name, c := range map[string]struct{ text, message string }{
		"size": {strings.Repeat("#", int(limit.File)+1), "over the limit of 4 MiB"},
		"aliases": {
			"a0: &a0 " + strings.Repeat("x", 100) + "\n" + lines(20, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d]"),
			"aliases written out: it is over the limit of 4 MiB",
		},
		"nesting": {"list: " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "line 1: it is nested over the limit of 32 levels"},
		"a cycle": {"texts: &t {<<: *t}", "an alias of itself"},
		"entries": {"sites:\n" + lines(1001, "  s%d: {port: %d}"), "sites is over the limit of 1,000 entries"},
	} {
		t.Run(name, func(t *testing.T) {
			path := yamltest.Save(t, c.text)
			_, err := load(path)
			expect.Fails(t, err, path, c.message)
		})
	}
}

// The YAML library compares each key of a map with every other, and keeps a message for each equal pair.
func TestRepeatsCostAHundredLinesAtMost(t *testing.T) {
	for key, want := range map[string]int{"texts": 100, "list": 1} {
		_, err := load(yamltest.Save(t, key+":\n"+strings.Repeat("  a: b\n", 20_000)))
		expect.Fails(t, err, key)
		expect.Equal(t, 1+strings.Count(err.Error(), "\n"), want)
	}
}

func TestAFileMayNameItsFormat(t *testing.T) {
	s, err := load(yamltest.Save(t, "texts: {format: mine}\nformat: 1"))
	expect.OK(t, err)
	expect.Equal(t, s.Texts, map[string]string{"format": "mine"})

	_, err = load(yamltest.Save(t, "texts: {}\nformat: yaml"))
	expect.Fails(t, err, `line 2: format must be the version of the file's format, such as 1, not "yaml"`)
}
