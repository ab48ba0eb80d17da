package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the width to which the help wraps its text.
const helpWidth = 80

// Flags that many commands share are listed once, by a help topic. A flag's annotation names that topic.
const (
	topicAnnotation = "topic"

	globalTopic = "flags"
	modelTopic  = "model-flags"
	demoTopic   = "demo" // The command demo lists these flags with its own.
)

// addToTopic adds flags to a set, and moves their help to a topic.
func addToTopic(to *pflag.FlagSet, topic string, add func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet(topic, pflag.ContinueOnError)
	flags.SortFlags = false
	add(flags)
	flags.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{topicAnnotation: {topic}} })
	to.AddFlagSet(flags)
}

// flagsOfTopic returns the flags of a set that a topic lists. For the topic "", it returns those that the command lists itself.
func flagsOfTopic(flags *pflag.FlagSet, topic string) (found []*pflag.Flag) {
	flags.VisitAll(func(f *pflag.Flag) {
		if strings.Join(f.Annotations[topicAnnotation], "") == topic && f.Name != "help" && !f.Hidden {
			found = append(found, f)
		}
	})
	return found
}

// setUpHelp groups the commands by task, and adds the help topics. A command that is in no group is listed last.
func setUpHelp(root *cobra.Command) {
	for _, group := range []struct{ title, commands string }{
		{"Get started", "demo doctor config"},
		{"See what is wrong", "status findings events lemons repairs nodes node gpus ports storage managed fleet"},
		{"Understand jobs and their cost", "jobs job diagnose queue goodput usage mfu"},
		{"Act on nodes", "drain undrain reboot evict exec test repair roll"},
		{"Act on jobs", "requeue cancel tell"},
		{"Work with your team", "claim unclaim note snooze unsnooze journal handover"},
		{"Assess a cluster", "score accept"},
		{"Monitor and record", "serve autopilot record"},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(group.commands), cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
	root.AddCommand(&cobra.Command{
		Use: globalTopic, Short: "The flags that every command takes",
		Long: "Every command takes these flags. You can also set each one as an environment variable: " +
			"--ssh-config is GPUCTL_SSH_CONFIG.\nFor the demo's flags, see `gpuctl demo --help`.",
	}, &cobra.Command{
		Use: modelTopic, Short: "The flags that describe a model, for job and mfu",
		Long: "The commands job and mfu take these flags. They describe the model and the training rate, where the job's log does not.",
	})
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), helpText(cmd)) })
}

// helpText returns the help of a command or a topic.
func helpText(cmd *cobra.Command) string {
	sections := []string{wrap("", cmp.Or(cmd.Long, cmd.Short+"."))}
	add := func(title, body string) {
		if body != "" {
			sections = append(sections, title+":\n"+body)
		}
	}
	if cmd.IsAdditionalHelpTopicCommand() {
		add("Flags", flagList(topicFlags(cmd.Root(), cmd.Name())))
		return strings.Join(sections, "\n")
	}

	usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	if cmd.HasAvailableSubCommands() {
		usage += " [COMMAND]"
	}
	sections = append(sections, wrap("Usage: ", withFlags(usage)))
	if cmd.Example != "" {
		add("Examples", cmd.Example+"\n")
	}
	for _, group := range cmd.Groups() {
		add(group.Title, commandList(cmd, group.ID))
	}
	if len(cmd.Groups()) > 0 {
		add("Other commands", commandList(cmd, ""))
	} else {
		add("Commands", commandList(cmd, ""))
	}
	add("Flags", flagList(append(flagsOfTopic(cmd.LocalFlags(), ""), topicFlags(cmd.Root(), cmd.Name())...)))

	footer := "For --ssh and the other global flags, see `gpuctl help " + globalTopic + "`.\n"
	if flagsOfTopic(cmd.LocalFlags(), modelTopic) != nil {
		footer = "To describe the model, see `gpuctl help " + modelTopic + "`.\n" + footer
	}
	return strings.Join(append(sections, footer), "\n")
}

// withFlags adds [flags] to a usage line. They stand before any --, because the words after that are not gpuctl's.
func withFlags(usage string) string {
	if before, after, ok := strings.Cut(usage, " -- "); ok {
		return before + " [flags] -- " + after
	}
	return usage + " [flags]"
}

// topicFlags returns the flags that a topic lists, from the first command that has them.
func topicFlags(root *cobra.Command, topic string) []*pflag.Flag {
	flags := flagsOfTopic(root.PersistentFlags(), topic)
	for _, cmd := range root.Commands() {
		if flags == nil {
			flags = flagsOfTopic(cmd.Flags(), topic)
		}
	}
	return flags
}

func commandList(parent *cobra.Command, group string) (text string) {
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group && cmd.IsAvailableCommand() {
			text += wrap(fmt.Sprintf("  %-*s ", cmd.NamePadding(), cmd.Name()), cmd.Short)
		}
	}
	return text
}

func flagList(flags []*pflag.Flag) (text string) {
	names, width := make([]string, len(flags)), 0
	for i, f := range flags {
		names[i] = flagSyntax(f)
		width = max(width, len(names[i]))
	}
	for i, f := range flags {
		_, usage := pflag.UnquoteUsage(f)
		switch initial := flagDefault(f); {
		case initial == "":
		case f.Value.Type() == "string":
			usage += " (default " + strconv.Quote(initial) + ")"
		default:
			usage += " (default " + initial + ")"
		}
		text += wrap(fmt.Sprintf("  %-*s  ", width, names[i]), usage)
	}
	return text
}

// flagSyntax returns a flag's names and its argument, such as "-o, --output FORMAT".
func flagSyntax(f *pflag.Flag) string {
	argument, _ := pflag.UnquoteUsage(f)
	if f.NoOptDefVal != "" {
		argument = ""
	}
	syntax := strings.TrimSpace("--" + f.Name + " " + argument)
	if f.Shorthand != "" {
		return "-" + f.Shorthand + ", " + syntax
	}
	return syntax
}

// flagDefault returns a flag's default, or "" if that is the zero value.
func flagDefault(f *pflag.Flag) string {
	if f.DefValue == "false" || f.DefValue == "0" {
		return ""
	}
	return f.DefValue
}

// wrap returns lead and then text, with a hanging indent. It breaks only at spaces and at the text's own line ends, so a flag stays whole.
func wrap(lead, text string) string {
	var out strings.Builder
	indent := strings.Repeat(" ", len(lead))
	for paragraph := range strings.SplitSeq(text, "\n") {
		line, space := lead, ""
		for word := range strings.FieldsSeq(paragraph) {
			if space != "" && len(line)+len(space)+len(word) > helpWidth {
				out.WriteString(line + "\n")
				line, space = indent, ""
			}
			line, space = line+space+word, " "
		}
		out.WriteString(line + "\n")
		lead = indent
	}
	return out.String()
}
