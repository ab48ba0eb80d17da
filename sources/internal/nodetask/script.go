package nodetask

import (
	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// prelude sets $sudo to the words that run a command as root. It also adds the folders that a login's PATH often lacks.
const prelude = `PATH=$PATH:/usr/local/bin:/usr/sbin:/sbin
sudo='sudo -n'; [ "$(id -u)" != 0 ] || sudo=`

// newScript returns an empty script whose marker depends only on the task, so that another process can split its output.
func newScript(t cluster.Task) *shell.Script { return shell.NewMarkedScript("gpuctl" + t.ID) }

// script returns what a task runs. Over SSH it starts in the task's folder, and its standard error is the file named log.
func script(t cluster.Task) *shell.Script {
	s := newScript(t)
	s.Line(prelude)
	switch t.Kind {
	case cluster.CollectTask:
		addCollection(s)
	case cluster.ResetTask:
		addReset(s, t.GPUs)
	case cluster.CommandTask:
		s.Add(string(t.Kind), "exec >>log 2>&1; unset LC_ALL; cd; "+shell.Join("sh", "-c", t.Command))
	case cluster.TestTask:
		addTests(s, t)
	}
	return s
}

// Commands returns the main commands of a task, for a person to read.
func Commands(t cluster.Task) []string {
	switch t.Kind {
	case cluster.CollectTask:
		return []string{readKernelLog, "nvidia-smi -q", bugReport}
	case cluster.ResetTask:
		return []string{resetCommand(t.GPUs)}
	case cluster.CommandTask:
		return []string{t.Command}
	default:
		return testCommands(t)
	}
}
