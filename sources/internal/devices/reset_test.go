package devices_test

import (
	"os"
	"path/filepath"
	"testing"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/sources/internal/devices"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/shell/shelltest"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestNothingOpensTheGPUsDuringAReset(t *testing.T) {
	for name, c := range map[string]struct {
		beforeVisit string
		programs    map[string]string
		calls       int
	}{
		"it began before the visit":           {"begin", map[string]string{"gpuctl-agent": line, "nvidia-smi": smi}, 0},
		"it begins while nvidia-smi runs":     {":", map[string]string{"nvidia-smi": "begin; " + smi}, 1},
		"it makes nvidia-smi hang":            {":", map[string]string{"nvidia-smi": "begin; exit 124"}, 1},
		"it makes the driver look absent":     {":", map[string]string{"nvidia-smi": "begin; echo 'Driver Not Loaded'; exit 9"}, 1},
		"it begins while the agent runs":      {":", map[string]string{"gpuctl-agent": "begin; " + line}, 1},
		"only the agent has seen that it ran": {":", map[string]string{"gpuctl-agent": `echo '{"gpuctl_agent":1,"paused":true,"gpus":[],"ports":[]}'`}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			log := filepath.Join(t.TempDir(), "calls")
			expect.OK(t, os.WriteFile(log, nil, 0o600))
			programs := map[string]string{"begin": shelltest.BeginReset}
			for program, body := range c.programs {
				programs[program] = "echo >>" + shell.Quote(log) + "\n" + body
			}
			collector := devices.NewCollector(usual)
			reports := collector.Read(shelltest.Run(t, programs, func(s *shell.Script) {
				s.Line(c.beforeVisit)
				collector.Ask(s, origin.At)
			}), *origin)

			calls, err := os.ReadFile(log)
			expect.OK(t, err)
			expect.Equal(t, len(calls), c.calls)
			expect.Equal(t, reports[0].Problem, linux.ResetProblem)
			expect.Equal(t, reports[1].Subsystem, cluster.FabricSubsystem)
			reports[0].Xids = nil
			expect.Equal(t, clustertest.Rules(reports[0]), nil)
		})
	}
}
