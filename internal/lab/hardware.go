package lab

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/template"
)

//go:embed nvidia-smi templates
var standIns embed.FS

// A GPU is what a stand-in H100 reports, through nvidia-smi and as dcgm-exporter's series alike.
type GPU struct {
	UtilPercent, TensorPercent int
	ClockMHz                   int
	TempCelsius, PowerWatts    int
	ClockReasons               int // NVML's mask
	ECCUncorrected             int
	RemapPending, RemapFailed  bool

	Lost    bool // still listed, with errors for values
	Missing bool // no longer listed
}

// IdleGPU returns a healthy GPU with nothing to do.
func IdleGPU() GPU { return GPU{ClockMHz: 345, TempCelsius: 31, PowerWatts: 70, ClockReasons: 1} }

// BusyGPU returns a healthy GPU in training.
func BusyGPU(tensorPercent, clockMHz int) GPU {
	return GPU{UtilPercent: 100, TensorPercent: tensorPercent, ClockMHz: clockMHz, TempCelsius: 64, PowerWatts: 640, ClockReasons: 4}
}

// Eight returns a node's worth of like GPUs.
func Eight(g GPU) []GPU { return slices.Repeat([]GPU{g}, 8) }

// A placedGPU is a GPU with its identity, for the templates.
type placedGPU struct {
	GPU
	Node, UUID, BusID string
	Index, Slot       int
}

// SetGPUs replaces a node's GPUs.
func (l *Lab) SetGPUs(node string, gpus []GPU) error {
	var listed []placedGPU
	for slot, g := range gpus {
		if !g.Missing {
			listed = append(listed, placedGPU{
				GPU: g, Node: node, Index: len(listed), Slot: slot, BusID: fmt.Sprintf("00000000:%02X:00.0", 0x18+0x10*slot),
				UUID: fmt.Sprintf("GPU-%08d-0000-4000-8000-%012d", slices.Index(l.Nodes, node)+1, slot),
			})
		}
	}
	templates, err := template.ParseFS(standIns, "templates/*")
	if err != nil {
		return err
	}
	for _, t := range templates.Templates() {
		folder := "bin/state/"
		if strings.HasSuffix(t.Name(), ".prom") {
			folder = "metrics/"
		}
		var text strings.Builder
		if err := cmp.Or(t.Execute(&text, listed), l.write("nodes/"+node+"/"+folder+t.Name(), text.String(), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// HangDriver makes a node's nvidia-smi hang.
func (l *Lab) HangDriver(node string) error { return l.write(hangFile(node), "", 0o644) }

func hangFile(node string) string { return "nodes/" + node + "/bin/state/hang" }

// A Port is what a stand-in InfiniBand port shows in sysfs.
type Port struct {
	Down       bool
	RateGbps   int
	SentWords  int // the kernel counts data in words of four bytes
	LinkDowned int
}

// SetPort replaces the one port of a node's device, such as mlx5_0.
func (l *Lab) SetPort(node, device string, p Port) error {
	files := map[string]any{
		"board_id": "MT_0000000838", "fw_ver": "28.39.1002", "hca_type": "MT4129",
		"ports/1/state": "4: ACTIVE", "ports/1/phys_state": "5: LinkUp", "ports/1/link_layer": "InfiniBand",
		"ports/1/rate":                    fmt.Sprintf("%d Gb/sec (4X NDR)", p.RateGbps),
		"ports/1/counters/port_xmit_data": p.SentWords, "ports/1/counters/link_downed": p.LinkDowned,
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
	errs := []error{err}
	for _, node := range l.Nodes {
		errs = append(errs,
			l.write("nodes/"+node+"/bin/nvidia-smi", string(smi), 0o755), os.RemoveAll(l.Path(hangFile(node))),
			l.SetGPUs(node, Eight(IdleGPU())),
			l.SetPort(node, "mlx5_0", Port{RateGbps: 400}), l.SetPort(node, "mlx5_1", Port{RateGbps: 400}))
	}
	return errors.Join(errs...)
}
