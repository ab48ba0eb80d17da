package lab

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

//go:embed nvidia-smi nvidia-smi-root nvidia-bug-report.sh dmesg nvml templates
var standIns embed.FS

// A GPU is what a fake H100 reports, both through nvidia-smi and in dcgm-exporter's series.
type GPU struct {
	UtilPercent, TensorPercent int
	ClockMHz                   int
	TempCelsius, PowerWatts    int
	ClockReasons               int // NVML's mask
	ECCUncorrected             int
	RemapPending, RemapFailed  bool
	RepairPending              bool // a memory channel is waiting for repair
	InfoROMCorrupt             bool
	Recovery                   cluster.Recovery
	NVLinkReplays              int // the replay count of its last link
	NVLinksDown                int
	LastXid                    int // dcgm-exporter's gauge
	PID                        int // the PID of a process that uses the GPU
	MinorShift                 int // its minor number minus its slot number

	Lost    bool // it is still listed, but its values are errors
	Missing bool // it is no longer listed
	Hung    bool // NVML's calls for it do not return
}

// IdleGPU returns a healthy, idle GPU.
func IdleGPU() GPU { return GPU{ClockMHz: 345, TempCelsius: 31, PowerWatts: 70, ClockReasons: 1} }

// BusyGPU returns a healthy GPU that is running a training job.
func BusyGPU(tensorPercent, clockMHz int) GPU {
	return GPU{UtilPercent: 100, TensorPercent: tensorPercent, ClockMHz: clockMHz, TempCelsius: 64, PowerWatts: 640, ClockReasons: 4}
}

// Eight returns eight copies of a GPU, enough for one node.
func Eight(g GPU) []GPU { return slices.Repeat([]GPU{g}, 8) }

// A placedGPU is a GPU with its identity, for the templates.
type placedGPU struct {
	GPU
	Node, UUID, BusID                  string
	Index, Slot, Minor, Bus, NVLinksUp int
}

// SetGPUs replaces a node's GPUs.
func (l *Lab) SetGPUs(node string, gpus []GPU) error {
	return render(node, slices.Index(l.Nodes, node)+1, gpus, func(name, text string) error {
		folder := "bin/state/"
		if strings.HasSuffix(name, ".prom") {
			folder = "metrics/"
		}
		return l.write("nodes/"+node+"/"+folder+name, text, 0o644)
	})
}

// WriteNvidiaSMI writes a fake nvidia-smi, which reports the given GPUs, to a folder. It needs no lab.
func WriteNvidiaSMI(dir string, gpus []GPU) error {
	smi, err := standIns.ReadFile("nvidia-smi")
	state := filepath.Join(dir, "state")
	return cmp.Or(err, os.MkdirAll(state, 0o755), os.WriteFile(filepath.Join(dir, "nvidia-smi"), smi, 0o755),
		render("", 1, gpus, func(name, text string) error { return os.WriteFile(filepath.Join(state, name), []byte(text), 0o644) }))
}

// render generates each of the files from which the fakes read a node's GPUs.
func render(node string, number int, gpus []GPU, write func(name, text string) error) error {
	var listed []placedGPU
	for slot, g := range gpus {
		if !g.Missing {
			listed = append(listed, placedGPU{
				GPU: g, Node: node, Index: len(listed), Slot: slot, BusID: fmt.Sprintf("00000000:%02X:00.0", 0x18+0x10*slot),
				UUID:  fmt.Sprintf("GPU-%08d-0000-4000-8000-%012d", number, slot),
				Minor: slot + g.MinorShift, Bus: 0x18 + 0x10*slot, NVLinksUp: 18 - g.NVLinksDown,
			})
		}
	}
	bit := func(set bool) int { return map[bool]int{true: 1}[set] }
	templates, err := template.New("").Funcs(template.FuncMap{"bit": bit, "recovery": recoveryName}).ParseFS(standIns, "templates/*")
	if err != nil {
		return err
	}
	for _, t := range templates.Templates() {
		var text strings.Builder
		if err := cmp.Or(t.Execute(&text, listed), write(t.Name(), text.String())); err != nil {
			return err
		}
	}
	return nil
}

// recoveryName returns nvidia-smi's name for a recovery action.
func recoveryName(r cluster.Recovery) string {
	return []string{"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset", "Recover IMEX Domain", "Bus Reset", "System Reboot"}[r]
}

// HangDriver makes a node's nvidia-smi hang.
func (l *Lab) HangDriver(node string) error { return l.write(hangFile(node), "", 0o644) }

func hangFile(node string) string { return "nodes/" + node + "/bin/state/hang" }

// LogXid adds an Xid to a node's kernel log, for the GPU in the given slot.
func (l *Lab) LogXid(node string, slot, code int, text string) error {
	return l.LogKernel(node, fmt.Sprintf("NVRM: Xid (PCI:0000:%02x:00): %d, %s", 0x18+0x10*slot, code, text))
}

// LogKernel adds a message to a node's kernel log. As in dmesg, only its first line has the time.
func (l *Lab) LogKernel(node, message string) error {
	name := "nodes/" + node + "/bin/state/kernel.log"
	log, err := os.ReadFile(l.Path(name))
	uptime, uptimeErr := os.ReadFile("/proc/uptime")
	seconds, _, _ := strings.Cut(string(uptime), " ")
	return cmp.Or(err, uptimeErr, l.write(name, fmt.Sprintf("%s[%s] %s\n", log, seconds, message), 0o644))
}

// DenyKernelLog stops a program from reading a node's kernel log. program is dmesg or journalctl.
func (l *Lab) DenyKernelLog(node, program string) error {
	return l.write("nodes/"+node+"/bin/state/closed-to-"+program, "", 0o644)
}

// A Port is what a fake InfiniBand port shows in sysfs.
type Port struct {
	Down       bool
	RateGbps   int
	SentWords  int // the kernel counts data in words of four bytes
	LinkDowned int
}

// SetPort replaces the only port of a node's device, such as mlx5_0.
func (l *Lab) SetPort(node, device string, p Port) error {
	files := map[string]any{
		"board_id": "MT_0000000838", "fw_ver": "28.39.1002", "hca_type": "MT4129",
		"ports/1/state": "4: ACTIVE", "ports/1/phys_state": "5: LinkUp", "ports/1/link_layer": "InfiniBand",
		"ports/1/rate": fmt.Sprintf("%d Gb/sec (4X NDR)", p.RateGbps),
		"ports/1/hw_counters/local_ack_timeout_err": 0, // node_exporter 1.9 skips an mlx5 device without this folder
		"ports/1/counters/port_xmit_data":           p.SentWords, "ports/1/counters/link_downed": p.LinkDowned,
	}
	for _, counter := range []string{
		"port_rcv_data", "link_error_recovery", "symbol_error", "port_rcv_errors", "port_xmit_discards",
		"local_link_integrity_errors", "excessive_buffer_overrun_errors",
	} {
		files["ports/1/counters/"+counter] = 0
	}
	if p.Down {
		files["ports/1/state"], files["ports/1/phys_state"], files["ports/1/rate"] = "1: DOWN", "2: Polling", "10 Gb/sec (4X SDR)"
	}
	var errs []error
	for name, value := range files {
		errs = append(errs, l.write("nodes/"+node+"/sys/class/infiniband/"+device+"/"+name, fmt.Sprintln(value), 0o644))
	}
	return errors.Join(errs...)
}

// ResetHardware makes every node healthy and idle.
func (l *Lab) ResetHardware() error {
	smi, err := standIns.ReadFile("nvidia-smi")
	dmesg, dmesgErr := standIns.ReadFile("dmesg")
	errs := []error{err, dmesgErr}
	for _, node := range l.Nodes {
		bin := "nodes/" + node + "/bin/"
		errs = append(errs,
			l.write(bin+"dmesg", string(dmesg), 0o755), l.write(bin+"journalctl", string(dmesg), 0o755),
			l.write(bin+"state/kernel.log", "[    0.000000] Linux version 6.8.0\n", 0o644),
			os.RemoveAll(l.Path(bin+"state/closed-to-dmesg")), os.RemoveAll(l.Path(bin+"state/closed-to-journalctl")), os.RemoveAll(l.Path(bin+"gpuctl-agent")))
		errs = append(errs,
			l.write("nodes/"+node+"/bin/nvidia-smi", string(smi), 0o755), os.RemoveAll(l.Path(hangFile(node))),
			l.SetGPUs(node, Eight(IdleGPU())),
			l.SetPort(node, "mlx5_0", Port{RateGbps: 400}), l.SetPort(node, "mlx5_1", Port{RateGbps: 400}))
	}
	return errors.Join(errs...)
}

// ShowReboot makes a node look as if it had booted two seconds ago, with an empty kernel log, until the test ends. Slurm is not told.
func (l *Lab) ShowReboot(t testing.TB, node string) {
	t.Helper()
	state := "nodes/" + node + "/bin/state/"
	expect.OK(t, errors.Join(l.write(state+"uptime", "2.00 2.00\n", 0o644), l.write(state+"kernel.log", "[    0.000000] Linux version 6.8.0\n", 0o644)))
	l.Run(t, "root", "ssh", node, "mount", "--bind", l.Path(state+"uptime"), "/proc/uptime")
	t.Cleanup(func() { l.Run(t, "root", "ssh", node, "umount", "/proc/uptime") })
}
