package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/spf13/pflag"

	"gpuctl/internal/config"
	"gpuctl/themes"
	"gpuctl/tui"
)

func addLookFlags(f *pflag.FlagSet) {
	f.String("theme", themes.Auto, "the colour theme, as a file or a `NAME`: "+strings.Join(themes.Choices(nil), ", "))
	f.Var(new(colorsFlag("auto")), "colors", "the terminal's colour `DEPTH`: "+colorChoices)
	f.Bool("ascii", false, "draw the cockpit with ASCII characters only")
}

const colorChoices = "auto, none, 16, 256, truecolor"

type colorsFlag string

func (c *colorsFlag) String() string { return string(*c) }
func (*colorsFlag) Type() string     { return colorChoices }

func (c *colorsFlag) Set(value string) error {
	value = strings.ToLower(value)
	if value == "true" {
		value = "truecolor"
	}
	if !slices.Contains(strings.Split(colorChoices, ", "), value) {
		return errors.New("choose from " + colorChoices)
	}
	*c = colorsFlag(value)
	return nil
}

// look returns the cockpit's appearance. The environment decides whatever the config leaves on auto.
func look(cfg *config.Config) (tui.Look, error) {
	ascii := cfg.ASCII == "yes" || cfg.ASCII != "no" && !localeIsUTF8()
	own := config.UserThemes(cfg.Theme)
	return tui.Look{Theme: cfg.Theme, OwnThemes: own, Depth: colorDepth(cfg.Colors), ASCII: ascii}, own[cfg.Theme].Err
}

// localeIsUTF8 is also true if no locale is set. That is the case in most containers, whose terminals do support UTF-8.
func localeIsUTF8() bool {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"), "utf8")
	return strings.Contains(strings.ReplaceAll(strings.ToLower(locale), "-", ""), "utf8")
}

func colorDepth(colors string) themes.Depth {
	named := map[string]themes.Depth{"none": themes.NoColor, "16": themes.Colors16, "256": themes.Colors256, "truecolor": themes.TrueColor}
	if d, given := named[colors]; given {
		return d
	}
	// Any value turns colour off (no-color.org), but colorprofile accepts only a true one.
	if os.Getenv("NO_COLOR") != "" {
		return themes.NoColor
	}
	switch colorprofile.Detect(os.Stdout, os.Environ()) {
	case colorprofile.TrueColor:
		return themes.TrueColor
	case colorprofile.ANSI256:
		return themes.Colors256
	case colorprofile.ANSI:
		return themes.Colors16
	default:
		return themes.NoColor
	}
}
