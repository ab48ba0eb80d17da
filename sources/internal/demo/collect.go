package demo

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"time"

	"gpuctl/cluster"
)

// collection returns the commands that gather the evidence of a fault.
func (s *Sim) collection(n *node) []command {
	printing := func(text func(*node) string) func() cluster.CommandOutput {
		return func() cluster.CommandOutput { return cluster.CommandOutput{Stdout: text(n)} }
	}
	return []command{
		{cluster.KernelLogOutput, time.Second, printing(s.kernelLog)},
		{cluster.GPUQueryOutput, 4 * time.Second, printing(s.gpuQuery)},
		{cluster.BugReportOutput, 40 * time.Second, printing(s.bugReport)},
	}
}

// kernelLog returns the driver's lines, as dmesg prints them.
func (s *Sim) kernelLog(n *node) string {
	var log strings.Builder
	log.WriteString("[    0.000000] Linux version " + kernel + " (simulated)\n")
	for _, x := range n.xidsSinceBoot(origin("kernel log", s.now, 0)) {
		source := "NVRM: Xid"
		if x.Switch {
			source = "nvidia-nvswitch0: SXid"
		}
		fmt.Fprintf(&log, "[%12.6f] %s (PCI:%s): %d, %s\n", x.At.Sub(n.bootedAt).Seconds(), source, strings.TrimSuffix(x.BusID, ".0"), x.Code, x.Text)
	}
	return log.String()
}

// gpuQuery returns the part of nvidia-smi -q that identifies the GPUs.
func (s *Sim) gpuQuery(n *node) string {
	var text strings.Builder
	text.WriteString("==============NVSMI LOG==============\n")
	for _, g := range s.readNow(n).gpus() {
		fmt.Fprintf(&text, "\nGPU %s\n", g.BusID)
		for _, field := range [][2]string{{"Product Name", g.Model}, {"Serial Number", g.Serial}, {"GPU UUID", g.UUID}, {"VBIOS Version", g.VBIOS}} {
			fmt.Fprintf(&text, "    %-38s: %s\n", field[0], field[1])
		}
	}
	return text.String()
}

// bugReport returns a gzip file in base64.
func (s *Sim) bugReport(n *node) string {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = io.WriteString(w, "This is a simulated bug report.\n\n"+s.gpuQuery(n)+"\n"+s.kernelLog(n)) // a buffer never fails
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(file.Bytes()) + "\n"
}
