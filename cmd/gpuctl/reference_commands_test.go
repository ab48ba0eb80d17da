package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gpuctl/internal/present/table"
	"gpuctl/test/golden"
)

// withChildren returns a command and all its subcommands.
func withChildren(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, withChildren(child)...)
	}
	return all
}

func allCommands() []*cobra.Command {
	root := new(app).rootCommand()
	root.InitDefaultCompletionCmd()
	return withChildren(root)
}

var literal = regexp.MustCompile("`[^`]+`|\\B--?[a-z][\\w-]*|~/[\\w/.-]*\\w|GPUCTL_\\w+")

// helpAsMarkdown formats the flags, paths and variables in a help text as code.
func helpAsMarkdown(help string) (text string) {
	literals := literal.FindAllString(help, -1)
	for i, plain := range literal.Split(help, -1) {
		for n, line := range strings.Split(plain, "\n") {
			text += strings.Repeat("\n", min(n, 1)) + table.Markdown(line)
		}
		if i < len(literals) {
			text += golden.Code(strings.Trim(literals[i], "`"))
		}
	}
	return text
}

func flagRows(flags *pflag.FlagSet) (rows [][]string) {
	flags.VisitAll(func(f *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(f)
		rows = append(rows, []string{golden.Code(flagSyntax(f)), golden.Code(flagDefault(f)), golden.Sentence(helpAsMarkdown(usage))})
	})
	return rows
}

func TestGoldenCommandReference(t *testing.T) {
	page := golden.NewPage("Commands and flags", "the commands in cmd/gpuctl")
	// The subcommands of completion are left out, because cobra's own help explains each shell.
	// The help topics are left out, because each command lists all its flags here.
	commands := slices.DeleteFunc(allCommands(), func(cmd *cobra.Command) bool {
		return cmd.IsAdditionalHelpTopicCommand() || cmd.HasParent() && cmd.Parent().Name() == "completion"
	})
	var index [][]string
	for _, cmd := range commands[1:] {
		link := "[" + golden.Code(commandName(cmd)) + "](#" + strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ")"
		index = append(index, []string{link, helpAsMarkdown(cmd.Short)})
	}
	page.Block("Every command also takes the flags of [`gpuctl` itself](#gpuctl), and `--help`.\n" +
		"You can also set each of those as an environment variable: `--ssh-config` is `GPUCTL_SSH_CONFIG`.\n" +
		"In place of `NODES`, `-` reads the names from standard input.")
	page.Table([]string{"Command", "Does"}, index)
	for _, cmd := range commands {
		page.Block("## %s", cmd.CommandPath())
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		if cmd.HasParent() && cmd.HasSubCommands() {
			var names []string
			for _, child := range cmd.Commands() {
				names = append(names, child.Name())
			}
			usage += " (" + strings.Join(names, " | ") + ")"
		}
		if usage != cmd.CommandPath() {
			page.Block("    %s", usage)
		}
		page.Block("%s", helpAsMarkdown(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+"."))))
		page.Table([]string{"Flag", "Default", "Meaning"}, flagRows(cmd.LocalFlags()))
		if cmd.Example != "" {
			page.Block("```sh\n%s\n```", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
		}
	}
	golden.File(t, "../../docs/reference/commands.md", page.String())
}

func commandName(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "gpuctl ") }

func TestGoldenCommands(t *testing.T) {
	var lines []string
	for _, cmd := range allCommands() {
		name := commandName(cmd)
		lines = append(lines, name)
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			takes := strings.Split(f.Value.Type(), ", ")
			if output, ok := f.Value.(choiceFlag[format]); ok {
				takes = strings.Split(output.list(), ", ")
			}
			for _, value := range takes {
				lines = append(lines, name+" --"+f.Name+" "+value)
			}
			if f.Shorthand != "" {
				lines = append(lines, name+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
	}
	golden.Promised(t, "testdata/promised-commands.txt", lines)
}
