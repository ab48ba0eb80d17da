package devices_test

import (
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/devices"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/shell/shelltest"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

var origin = clustertest.Origin("", clustertest.Noon())

func visit(t *testing.T, opts devices.Options, programs map[string]string) cluster.Report {
	t.Helper()
	p := devices.NewCollector(opts)
	return p.Read(shelltest.Run(t, programs, func(s *shell.Script) { p.Ask(s, origin.At) }), *origin)[0]
}

var usual = devices.Options{Timeout: time.Minute, UseAgent: true}

const (
	smi = "echo 'No devices were found'"
	// A later agent may add fields and readings.
	line = `echo '{"gpuctl_agent":1,"new":[],"gpus":[{"index":0,"uuid":"GPU-0","readings":{"sm_clock_hertz":1755e6,"new":1}}],` +
		`"ports":[],"xids":[{"uuid":"GPU-0","code":79,"age_seconds":2}]}'`
)

func TestTheAgentIsUsedWhereItWorks(t *testing.T) {
	r := visit(t, usual, map[string]string{"gpuctl-agent": "echo a warning; " + line, "nvidia-smi": "exit 99"})
	expect.Equal(t, []any{r.Origin.Source, r.GPUs[0].Readings[cluster.ClockMHz].Value, r.Xids[0].At}, []any{"agent", 1755.0, origin.At.Add(-2 * time.Second)})

	for _, broken := range []string{"echo 'gpuctl-agent: no driver' >&2; exit 1", "echo \"version GLIBC_2.34 not found\" >&2; exit 1", "kill -SEGV $$"} {
		expect.Equal(t, visit(t, usual, map[string]string{"gpuctl-agent": broken, "nvidia-smi": smi}).Origin.Source, "nvidia-smi")
	}
	expect.Equal(t, visit(t, devices.Options{Timeout: time.Minute}, map[string]string{"gpuctl-agent": line, "nvidia-smi": smi}).Origin.Source, "nvidia-smi")
	elsewhere := devices.Options{Timeout: time.Minute, UseAgent: true, AgentPath: "/no/such 'agent'"}
	expect.Equal(t, visit(t, elsewhere, map[string]string{"gpuctl-agent": line}).Origin.Source, "agent")
}

func TestAnAgentThatCannotBeReadSaysWhy(t *testing.T) {
	expect.Contains(t, visit(t, usual, map[string]string{"gpuctl-agent": strings.Replace(line, ":1,", ":2,", 1)}).Problem, "format 2", "upgrade gpuctl")
	expect.Contains(t, visit(t, usual, map[string]string{"gpuctl-agent": line[:60] + "'"}).Problem, "cannot be read")
	expect.Equal(t, visit(t, devices.Options{Timeout: time.Second, UseAgent: true}, map[string]string{"gpuctl-agent": "trap '' TERM; sleep 3"}).Hung, true)
}

func amd(t *testing.T, metric string) cluster.Report {
	t.Helper()
	return visit(t, usual, map[string]string{"amd-smi": "case $1 in metric) " + shelltest.Prints(metric) + ` ;;
list) echo '[{"gpu": 1, "bdf": "0000:1B:00.0", "uuid": "a-1"}]' ;;
static) echo '{"gpu_data": [{"gpu": 1, "asic": {"market_name": "AMD Instinct MI300X", "asic_serial": "N/A"}, "vbios": "N/A",
"ifwi": {"version": "022.040"}, "limit": {"ppt0": {"socket_power_limit": {"value": 750, "unit": "W"}}, "ppt1": "N/A"}}]}' ;; esac`})
}

func TestAMDInBothShapes(t *testing.T) {
	const gpus = `[{"gpu": 1, "usage": {"gfx_activity": {"value": 42, "unit": "%"}}, "power": "N/A", "temperature": {"edge": "N/A", "hotspot": 61},
		"mem_usage": {"used_vram": {"value": 2, "unit": "MB"}}, "ecc": {"total_uncorrectable_count": 3}}]`
	for _, reply := range []string{gpus, "WARNING: user is missing a group\n" + gpus, `{"gpu_data": ` + gpus + "}"} {
		r := amd(t, reply)
		g := r.GPUs[0]
		expect.Equal(t, []any{g.Index, g.UUID, g.BusID, g.Model, g.Serial}, []any{1, "a-1", "0000:1b:00.0", "AMD Instinct MI300X", ""})
		got := &g.Readings
		expect.Equal(t, got[cluster.PowerWatts].Known(), false)
		expect.Equal(t, []any{got[cluster.UtilPercent].Value, got[cluster.TempCelsius].Value, got[cluster.MemoryUsedBytes].Value},
			[]any{42.0, 61.0, float64(2 << 20)})
		expect.Equal(t, []any{g.VBIOS, g.Readings[cluster.PowerLimitWatts].Value}, []any{"022.040", 750.0})
		expect.Equal(t, clustertest.Rules(r), []string{"ecc-uncorrectable"})
	}
	expect.Contains(t, amd(t, gpus[:50]).Problem, "not the expected JSON")
}

func TestAMDSample(t *testing.T) {
	clustertest.EachSample(t, "telemetry/amd/amd-smi-*", func(t *testing.T, s clustertest.Sample) {
		r := amd(t, s.Text)
		expect.Equal(t, []any{r.GPUs[0].Readings[cluster.PowerWatts].Value, clustertest.Rules(r)}, []any{10.0, []string(nil)})
	})
}
