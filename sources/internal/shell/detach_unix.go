//go:build unix

package shell

import (
	"os/exec"
	"syscall"
)

// Detach gives cmd, which must come from [exec.CommandContext], a session of
// its own. It then cannot prompt on the terminal that the cockpit draws on, and
// its children end with it when the context does.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
