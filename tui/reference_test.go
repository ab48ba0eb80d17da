package tui

import (
	"slices"
	"testing"

	"gpuctl/test/golden"
)

// modes are the options with which the cockpit has different keys and commands.
var modes = []struct {
	title string
	opts  Options
}{
	{"Always", Options{}},
	{"With several clusters", Options{Fleet: allFeatures.Fleet}},
	{"In a replay", Options{Player: allFeatures.Player}},
	{"In the demo", Options{Workshop: allFeatures.Workshop}},
}

func TestGoldenKeys(t *testing.T) {
	page := golden.NewPage("Keys", "the bindings and the palette in tui/")
	page.Block("`?` lists these in [the cockpit](../operate/cockpit.md). An action's name is what [gives it another key](../operate/cockpit.md#other-keys).\n" +
		"Ctrl+C leaves at once, and a command is typed after `:`.")
	var promised []string
	isNew := func(line string) bool {
		defer func() { promised = append(promised, line) }()
		return !slices.Contains(promised, line)
	}
	for _, o := range modes {
		var keys, typed [][]string
		for _, b := range bindings(o.opts) {
			if b.name == "" && o.title == modes[0].title {
				keys = append(keys, []string{golden.Code(b.label), "", golden.Sentence(b.help)})
			} else if b.name != "" && isNew("action "+b.name) {
				keys = append(keys, []string{golden.Code(b.keys...), golden.Code(b.name), golden.Sentence(b.help)})
			}
		}
		for _, c := range commands(o.opts) {
			if isNew("command " + c.name) {
				typed = append(typed, []string{golden.Code(":" + c.name), golden.Sentence(c.help)})
			}
		}
		page.Block("## %s", o.title)
		page.Table([]string{"Keys", "Action", "Does"}, keys)
		page.Table([]string{"Command", "Does"}, typed)
	}
	golden.File(t, "../docs/reference/keys.md", page.String())
	golden.Promised(t, "testdata/promised-actions.txt", promised)
}
