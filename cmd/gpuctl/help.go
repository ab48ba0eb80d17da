package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// groupHelp groups the commands in the help by purpose. A command that is in no group is listed last.
func groupHelp(root *cobra.Command) {
	for _, group := range []struct{ title, commands string }{
		{"Get started", "demo doctor config"},
		{"What is wrong", "status findings events lemons repairs nodes node gpus ports storage managed fleet handover"},
		{"Jobs, and what they cost", "jobs job diagnose queue goodput usage mfu"},
		{"Judge a cluster", "score accept test"},
		{"Act, and keep track", "drain undrain reboot requeue cancel tell evict repair roll snooze unsnooze claim unclaim note journal"},
		{"Keep watching", "record serve autopilot"},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(group.commands), cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
	// pflag would print "[=true|false]" after every boolean flag.
	cobra.AddTemplateFunc("plainSwitches", func(flags string) string {
		const values = "[=true|false]"
		return strings.ReplaceAll(flags, values, strings.Repeat(" ", len(values)))
	})
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsages | plainSwitches"))
}
