// Package themes holds the cockpit's colours and symbols, as data. Views name
// roles, never colours. Red means broken and never busy, and a symbol always
// goes with it, so that no meaning rests on colour alone.
package themes

import (
	"embed"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed *.yaml
var files embed.FS

// A Theme gives each role a colour, written #rrggbb. The terminal's own background shows through.
type Theme struct {
	Background string `yaml:"background"` // that the colours were chosen against
	Text       string `yaml:"text"`
	Bright     string `yaml:"bright"` // headline values
	Dim        string `yaml:"dim"`    // labels, and stale values
	Border     string `yaml:"border"`
	Accent     string `yaml:"accent"` // keys, titles and the cursor
	Selection  string `yaml:"selection"`
	Good       string `yaml:"good"`
	Warning    string `yaml:"warning"`
	Broken     string `yaml:"broken"`
	// Scale runs from little to much, for meters and the fleet map.
	Scale []string `yaml:"scale"`
	// Series tell apart things that have no order, such as jobs. None of them is red.
	Series []string `yaml:"series"`
}

// Glyphs are the symbols that carry meaning.
type Glyphs struct {
	Good, Warning, Broken, Unknown string
	Cursor, Mark                   string
	Levels                         []string // from lowest to full
	Full, Double, Half, Empty      string   // of a bar
}

// Unicode returns the usual glyphs, each one cell wide.
func Unicode() Glyphs {
	return Glyphs{
		Good: "✓", Warning: "▲", Broken: "✖", Unknown: "·", Cursor: ">", Mark: "●",
		Levels: strings.Split("▁▂▃▄▅▆▇", ""), Full: "━", Double: "═", Half: "╍", Empty: "─",
	}
}

// Names lists the themes.
func Names() []string {
	entries, _ := files.ReadDir(".") // embedded, so it cannot fail
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), path.Ext(entry.Name()))
	}
	return names
}

// Load returns the named theme.
func Load(name string) (Theme, error) {
	text, err := files.ReadFile(name + ".yaml")
	if err != nil {
		return Theme{}, fmt.Errorf("there is no theme %q; choose from auto, %s", name, strings.Join(Names(), ", "))
	}
	var t Theme
	if err := yaml.Unmarshal(text, &t); err != nil {
		return Theme{}, fmt.Errorf("read theme %s: %w", name, err)
	}
	return t, nil
}
