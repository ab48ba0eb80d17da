package main

import (
	"strings"

	"github.com/spf13/pflag"

	"gpuctl/internal/config"
	"gpuctl/themes"
	"gpuctl/tui"
)

func checkTheme(name string) (err error) {
	if name != "auto" {
		_, err = themes.Load(name)
	}
	return err
}

func (a *app) addLookFlags(f *pflag.FlagSet) {
	f.StringVar(&a.theme, "theme", "auto", "colours by `NAME`: auto, "+strings.Join(themes.Names(), ", "))
}

func (a *app) look(cfg *config.Config) (tui.Look, error) { return tui.Look{Theme: cfg.Theme}, nil }
