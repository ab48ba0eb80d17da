// Package themes holds the cockpit's colours and symbols, as data. Views name
// roles, never colours. Red means broken and never busy, and a symbol always
// goes with it, so that no meaning rests on colour alone.
package themes

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed *.yaml
var files embed.FS

// A Theme gives each role a colour, written #rrggbb.
type Theme struct {
	// Base is the built-in theme that a user's file changes.
	Base string `yaml:"base" choices:"dark light colorblind contrast"`
	// Paint fills the screen with Background. Otherwise the terminal's own shows through, if it suits.
	Paint bool `yaml:"paint"`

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

	ANSI ANSI `yaml:"ansi"`
}

// The fewest colours that a theme's lists may have.
const (
	LeastScale  = 2
	LeastSeries = 6
)

// A File is a user's theme, or why it could not be read.
type File struct {
	Theme Theme
	Err   error
}

// Glyphs are the symbols that carry meaning.
type Glyphs struct {
	Good, Warning, Broken, Unknown string
	Cursor, Mark                   string
	Levels                         []string // from lowest to full
	Full, Double, Half, Empty      string   // of a bar
}

// DefaultGlyphs returns the symbols of every theme, each one cell wide.
func DefaultGlyphs() Glyphs {
	return Glyphs{
		Good: "✓", Warning: "▲", Broken: "✖", Unknown: "·", Cursor: ">", Mark: "●",
		Levels: strings.Split("▁▂▃▄▅▆▇", ""), Full: "━", Double: "═", Half: "╍", Empty: "─",
	}
}

// Names lists the built-in themes.
func Names() []string { return []string{"dark", "light", "colorblind", "contrast"} }

// Load returns one of the themes that [Names] lists, with every role filled in.
func Load(name string) (Theme, error) {
	text, err := files.ReadFile(name + ".yaml")
	if err != nil {
		return Theme{}, NotFoundError(name, nil)
	}
	var t Theme
	if err := yaml.Unmarshal(text, &t); err != nil {
		return Theme{}, fmt.Errorf("read theme %s: %w", name, err)
	}
	return t, nil
}

// Auto is the name that stands for dark or light, whichever the terminal is.
const Auto = "auto"

// Choices lists every name that can be asked for, given those of the user's own themes.
func Choices(own []string) []string {
	names := append([]string{Auto}, Names()...)
	for _, name := range slices.Sorted(slices.Values(own)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// NotFoundError returns the error for a name that is none of the [Choices], and lists them.
func NotFoundError(name string, own []string) error {
	return fmt.Errorf("there is no theme %q; choose from %s", name, strings.Join(Choices(own), ", "))
}
