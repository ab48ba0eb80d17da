package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
)

// simulatedCommands are the commands that a simulated node can answer.
var simulatedCommands = []struct {
	line   string
	answer func(*Sim, *node) string
}{
	{"hostname", func(_ *Sim, n *node) string { return n.name + "\n" }},
	{"uptime", (*Sim).uptimeOutput},
	{"uname -r", func(*Sim, *node) string { return kernel + "\n" }},
	{"nvidia-smi -L", (*Sim).gpuListOutput},
	{"nvidia-smi --query-gpu=driver_version --format=csv,noheader", (*Sim).driverOutput},
}

// RunCommand implements the CommandRunner contract. It only compares the command's text with simulatedCommands.
// It must never start a process, because the guests of a workshop choose the text.
func (r Tasks) RunCommand(_ context.Context, name, command string, _ time.Duration, maxBytes int) (ran cluster.CommandRun, err error) {
	err = r.Sim.onNode(name, func(n *node) error {
		ran = r.Sim.answerCommand(n, strings.Join(strings.Fields(command), " "))
		return nil
	})
	if len(ran.Output) > maxBytes {
		ran.Output, ran.Truncated = ran.Output[:maxBytes], true
	}
	return ran, err
}

func (s *Sim) answerCommand(n *node, line string) cluster.CommandRun {
	const notFound = 127
	help := []string{"The demo does not simulate this command, so nothing ran. Try one of these:"}
	for _, c := range simulatedCommands {
		if c.line == line {
			return cluster.CommandRun{Outcome: cluster.RunSucceeded, Output: c.answer(s, n)}
		}
		help = append(help, c.line)
	}
	return cluster.CommandRun{Outcome: cluster.RunFailed, ExitCode: notFound, Output: strings.Join(help, "\n  ") + "\n"}
}

// uptimeOutput leaves out the time of day and the load, which the simulation does not model for a shell.
func (s *Sim) uptimeOutput(n *node) string {
	minutes := int(s.now.Sub(n.bootedAt).Minutes())
	return fmt.Sprintf("up %d days, %d:%02d\n", minutes/(24*60), minutes/60%24, minutes%60)
}

func (s *Sim) gpuListOutput(n *node) string {
	var text strings.Builder
	for _, g := range s.readNow(n).gpus() {
		if g.Readings[cluster.Lost].Value != 0 {
			fmt.Fprintf(&text, "Unable to determine the device handle for gpu %s: Unknown Error\n", g.BusID)
		} else {
			fmt.Fprintf(&text, "GPU %d: %s (UUID: %s)\n", g.Index, g.Model, g.UUID)
		}
	}
	return text.String()
}

func (s *Sim) driverOutput(n *node) string {
	var text strings.Builder
	for _, g := range s.readNow(n).gpus() {
		if g.Readings[cluster.Lost].Value == 0 {
			text.WriteString(g.Driver + "\n")
		}
	}
	return text.String()
}
