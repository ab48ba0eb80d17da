package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"gpuctl/test/expect"
)

func TestHelpFitsAScreen(t *testing.T) {
	// These list every command, scenario or kind of evidence, and cobra writes the help of completion.
	long := []string{"gpuctl", "gpuctl demo", "gpuctl score"}
	for _, cmd := range allCommands() {
		if slices.Contains(long, cmd.CommandPath()) || strings.HasPrefix(cmd.CommandPath(), "gpuctl completion") {
			continue
		}
		help := helpText(cmd)
		lines := strings.Split(strings.TrimSuffix(help, "\n"), "\n")
		tooTall := len(lines) > 24 && !cmd.IsAdditionalHelpTopicCommand()
		if tooTall || slices.ContainsFunc(lines, func(line string) bool { return len(line) > helpWidth }) {
			t.Errorf("the help of %s has %d lines, and does not fit 80×24:\n%s", cmd.CommandPath(), len(lines), help)
		}
	}
}

func TestEachFlagIsInTheHelpOfItsCommandOrOfATopic(t *testing.T) {
	commands, help := allCommands(), map[string]string{}
	for _, cmd := range commands {
		help[commandName(cmd)] = helpText(cmd)
	}
	for _, cmd := range commands {
		own := help[commandName(cmd)]
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			page := own
			if topic := f.Annotations[topicAnnotation]; topic != nil {
				page = help[topic[0]]
			}
			expect.Contains(t, page, "  "+flagSyntax(f)+" ")
		})
		if !cmd.IsAdditionalHelpTopicCommand() {
			expect.Contains(t, own, "gpuctl help flags")
		}
		expect.Equal(t, strings.Contains(own, "--seed"), cmd.Name() == "demo")
	}
	expect.Contains(t, help["mfu"], "gpuctl help model-flags")
}
