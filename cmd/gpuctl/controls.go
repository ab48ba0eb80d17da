package main

import (
	"cmp"
	"fmt"
	"slices"

	"gpuctl/internal/config"
	"gpuctl/tui"
)

// controls returns the configured keys and commands. A user's command replaces the site's command of the same name.
func controls(cfg *config.Config) (tui.Controls, error) {
	c := tui.Controls{Keys: cfg.Keys, NoMouse: !cfg.Mouse, NoBell: !cfg.Bell}
	for _, entry := range cfg.Commands {
		command := entry.Value
		c.Programs = append(slices.DeleteFunc(c.Programs, func(p tui.Program) bool { return p.Name == entry.Key }), tui.Program{
			Name: entry.Key, Keys: command.Key, Help: cmp.Or(command.Help, command.Run), Script: command.Run, Needs: command.Needs, Safe: command.Safe,
		})
	}
	if err := c.Check(); err != nil {
		return c, fmt.Errorf("in the config, %w", err)
	}
	return c, nil
}
