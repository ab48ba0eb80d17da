package lab

import (
	"bytes"
	"embed"
	"errors"
	"os"
	"strconv"
	"testing"

	"gpuctl/test/expect"
)

//go:embed tools
var tools embed.FS

// toolFiles maps each program that [Lab.InstallTests] installs to its stand-in.
var toolFiles = map[string]string{
	"dcgmi": "dcgmi", "all_reduce_perf": "all_reduce_perf", "gpu_burn": "gpu_burn",
	"ib_write_bw": "perftest", "ib_read_bw": "perftest", "ib_write_lat": "perftest",
}

// A Diag is what the stand-in for dcgmi diag does.
type Diag string

// The outcomes of dcgmi diag.
const (
	DiagPass Diag = "pass"
	DiagFail Diag = "fail" // the memory test fails on GPU 0
	DiagSkip Diag = "skip" // it skips every test but the deployment checks, and exits with 0
	DiagHang Diag = "hang" // it waits until another outcome is set
)

// InstallTests puts stand-ins for DCGM 4, nccl-tests, gpu-burn and perftest on a node until the test ends. They pass, and take no time.
func (l *Lab) InstallTests(t testing.TB, node string) {
	t.Helper()
	bin, sockets, runs := "nodes/"+node+"/bin/", l.Path("perftest"), toolState(node, "diag-runs")
	for program, file := range toolFiles {
		text, err := tools.ReadFile("tools/" + file)
		expect.OK(t, errors.Join(err, l.write(bin+program, string(text), 0o755)))
		t.Cleanup(func() { expect.OK(t, os.RemoveAll(l.Path(bin+program))) })
	}
	expect.OK(t, errors.Join(
		os.MkdirAll(sockets, 0o755), os.Chmod(sockets, 0o777), l.write(runs, "", 0o644), os.Chmod(l.Path(runs), 0o666),
		l.setTool(node, "node", node), l.setTool(node, "sockets", sockets),
		l.SetDiag(node, DiagPass), l.SetDCGMVersion(node, "4.6.0"), l.SetAllReduce(node, 480), l.SetRailSpeed(node, 390), l.SetFaultyGPU(node, -1)))
	t.Cleanup(func() { expect.OK(t, l.SetDiag(node, DiagPass)) }) // ends a diagnostic that still waits
}

func toolState(node, name string) string { return "nodes/" + node + "/bin/state/tests/" + name }

func (l *Lab) setTool(node, name, value string) error {
	return l.write(toolState(node, name), value+"\n", 0o644)
}

// SetDiag sets what dcgmi diag does on a node.
func (l *Lab) SetDiag(node string, d Diag) error { return l.setTool(node, "diag", string(d)) }

// SetDCGMVersion sets the version, such as "3.3.9", whose report dcgmi prints on a node.
func (l *Lab) SetDCGMVersion(node, version string) error {
	return l.setTool(node, "dcgm-version", version)
}

// SetAllReduce sets the bus bandwidth that all_reduce_perf reports on a node.
func (l *Lab) SetAllReduce(node string, gbPerSecond int) error {
	return l.setTool(node, "nccl", strconv.Itoa(gbPerSecond))
}

// SetRailSpeed sets the bandwidth of each of a node's rails.
func (l *Lab) SetRailSpeed(node string, gbps int) error {
	return l.setTool(node, "rail", strconv.Itoa(gbps))
}

// SetFaultyGPU sets the GPU that gives wrong results in gpu_burn. -1 means none.
func (l *Lab) SetFaultyGPU(node string, index int) error {
	return l.setTool(node, "faulty", strconv.Itoa(index))
}

// TestRuns returns how often dcgmi diag has started on a node since [Lab.InstallTests].
func (l *Lab) TestRuns(node string) int {
	runs, _ := os.ReadFile(l.Path(toolState(node, "diag-runs"))) // no file means no runs
	return bytes.Count(runs, []byte("\n"))
}
