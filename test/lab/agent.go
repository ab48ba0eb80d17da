package lab

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func build(t testing.TB, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
}

// An NVML is a fake of NVIDIA's library. Its state is in files in the library's folder.
type NVML struct{ Library string }

// BuildNVML compiles the fake library into a folder. With the flag -DOLD_DRIVER, the library lacks the newer functions.
func BuildNVML(t testing.TB, dir string, flags ...string) NVML {
	t.Helper()
	source, err := standIns.ReadFile("nvml/nvml.c")
	if err != nil {
		t.Fatal(err)
	}
	n := NVML{filepath.Join(dir, "libnvidia-ml.so.1")}
	build(t, string(source), append([]string{"cc", "-shared", "-fPIC", "-O1", "-o", n.Library, "-x", "c", "-", "-ldl"}, flags...)...)
	return n
}

func (n NVML) path(name string) string { return filepath.Join(filepath.Dir(n.Library), name) }

// SetGPUs replaces the library's GPUs.
func (n NVML) SetGPUs(gpus []GPU) error {
	return render("", 1, gpus, func(name, text string) error {
		return cmp.Or(os.WriteFile(n.path("new"), []byte(text), 0o644), os.Rename(n.path("new"), n.path(name)))
	})
}

// HoldsGPUs reports whether a process has started the library, and has not shut it down.
func (n NVML) HoldsGPUs(t testing.TB) bool {
	t.Helper()
	return exec.CommandContext(t.Context(), "flock", "--nonblock", n.path("."), "true").Run() != nil
}

// RaiseXid queues an Xid event.
func (n NVML) RaiseXid(index, code int) error {
	f, err := os.OpenFile(n.path("xids.txt"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, index, code)
	return cmp.Or(err, f.Close())
}

// InstallAgent puts the real agent on a node's PATH. The agent uses the fake library.
func (l *Lab) InstallAgent(t testing.TB, node string) NVML {
	t.Helper()
	n := BuildNVML(t, l.Path("nodes/"+node+"/bin/state"))
	build(t, "", "go", "build", "-o", l.Path("nodes/"+node+"/bin/gpuctl-agent"), "gpuctl/cmd/gpuctl-agent")
	return n
}

// AgentAddr is where the lab's Prometheus looks for a node's agent.
func (l *Lab) AgentAddr(node string) string {
	return fmt.Sprintf("127.0.0.%d:%d", 11+slices.Index(l.Nodes, node), l.SSHPort+6)
}
