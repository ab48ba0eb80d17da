//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpuctl/test/expect"
)

// benchmarkedReports lists the commands that BenchmarkReports runs. A new report adds a line.
// The commands run in a folder that holds order.yaml.
var benchmarkedReports = []struct {
	name, args string
	exitCode   int
}{
	{name: "status", args: "status"},
	{name: "status-check", args: "status --check", exitCode: 2},
	{name: "findings", args: "findings"},
	{name: "events", args: "events"},
	{name: "lemons", args: "lemons"},
	{name: "repairs", args: "repairs"},
	{name: "nodes", args: "nodes"},
	{name: "nodes-json", args: "nodes -o json"},
	{name: "nodes-out-of-service", args: "nodes --out-of-service"},
	{name: "node", args: "node gpu0001"},
	{name: "gpus", args: "gpus"},
	{name: "gpus-json", args: "gpus -o json"},
	{name: "gpus-csv", args: "gpus -o csv"},
	{name: "ports", args: "ports"},
	{name: "ports-json", args: "ports -o json"},
	{name: "storage", args: "storage"},
	{name: "handover", args: "handover"},
	{name: "handover-week-json", args: "handover --since 7d -o json"},
	{name: "handover-week-html", args: "handover --since 7d -o html"},
	{name: "jobs", args: "jobs"},
	{name: "jobs-json", args: "jobs -o json"},
	{name: "job", args: "job 87001"},
	{name: "diagnose", args: "diagnose order.yaml"},
	{name: "queue", args: "queue"},
	{name: "queue-free", args: "queue --free 8"},
	{name: "goodput", args: "goodput"},
	{name: "goodput-json", args: "goodput -o json"},
	{name: "goodput-failures", args: "goodput --failures node"},
	{name: "usage", args: "usage"},
	{name: "score", args: "score"},
	{name: "score-html", args: "score -o html"},
	{name: "accept", args: "accept --expect order.yaml", exitCode: 3},
	{name: "doctor", args: "doctor"},
	{name: "drain", args: "drain gpu0001 --reason fan --dry-run"},
}

// BenchmarkReports runs every report on a simulated cluster of 10,000 GPUs and on one of 100,000, each with as many waiting jobs.
// A report whose CPU time grows much more than tenfold between the two is not linear. The figures include the simulation's own cost.
func BenchmarkReports(b *testing.B) {
	const order = "{gpus: {model: H100, count: 8, nvlinks: 18}, fabric: {rails: 8, rate_gbps: 400}, versions: {driver: 580}}"
	for _, report := range benchmarkedReports {
		for _, nodes := range []int{1250, 12500} {
			b.Run(fmt.Sprintf("%s/%dnodes", report.name, nodes), func(b *testing.B) {
				u := newUser(b, "--demo", "--nodes", strconv.Itoa(nodes), "--backlog", strconv.Itoa(8*nodes))
				expect.OK(b, os.WriteFile(filepath.Join(u.home, "order.yaml"), []byte(order), 0o600))
				u.measure(b, report.exitCode, strings.Fields(report.args)...)
			})
		}
	}
}

// measure runs gpuctl with its output discarded. It reports the mean CPU time and wall time, and the highest peak of resident memory.
func (u *user) measure(b *testing.B, code int, args ...string) {
	b.Helper()
	var cpu time.Duration
	var peakKiB int64
	for b.Loop() {
		var stderr bytes.Buffer
		cmd := u.command(args...)
		cmd.Dir = u.home
		cmd.Stderr = &stderr
		if err := cmd.Run(); exitCode(err) != code {
			b.Fatalf("gpuctl %q: %v; want exit code %d\n%s", args, err, code, &stderr)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		peakKiB = max(peakKiB, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // It is an int32 on some systems.
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "wall-s")
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
}
