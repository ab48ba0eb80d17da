// Package settings has the columns of `gpuctl config show`.
package settings

import (
	"cmp"
	"strconv"
	"strings"

	"gpuctl/internal/config"
	"gpuctl/internal/present/table"
)

// Columns returns the columns of a setting and its current value.
func Columns() []table.Column[config.Value] {
	text := func(key, title, meaning string, get func(config.Value) string) table.Column[config.Value] {
		return table.Column[config.Value]{
			Key: key, Title: title, Doc: table.Text.Doc(meaning),
			Get: func(v config.Value) table.Value { return table.OptionalText(get(v)) },
		}
	}
	origin := text("origin", "FROM", "`default`, `site`, `user`, `cluster`, `variable`, `flag`, or the `minimum` that has raised it", originKind)
	origin.Show = settingOrigin
	return []table.Column[config.Value]{
		text("key", "KEY", "the setting, with a dot for each level", func(v config.Value) string { return v.Key }),
		origin,
		text("place", "", "the file, variable or flag", func(v config.Value) string { return v.Place }),
		{Key: "line", Doc: table.Number.Doc("the line of that file"), Get: func(v config.Value) table.Value {
			return table.IntValue(v.Line).If(v.Line != 0)
		}},
		text("value", "VALUE", "the value in use, with `"+config.Hidden+"` in place of a secret; `null` if it is not set",
			func(v config.Value) string { return v.Text }),
		text("meaning", "", "what the setting does", func(v config.Value) string { return v.Meaning }),
	}
}

func originKind(v config.Value) string { return cmp.Or(string(v.Kind), "default") }

// settingOrigin says where a value came from, in few words.
func settingOrigin(v config.Value) string {
	switch {
	case v.Line == 0:
		return strings.TrimSpace(originKind(v) + " " + v.Place)
	case v.Kind == config.FromSite || v.Kind == config.FromUser:
		return originKind(v) + " file, line " + strconv.Itoa(v.Line)
	case v.Place == config.ResolveYAMLPath(config.SiteFile):
		return "site's " + originKind(v) + ", line " + strconv.Itoa(v.Line)
	default:
		return "user's " + originKind(v) + ", line " + strconv.Itoa(v.Line)
	}
}
