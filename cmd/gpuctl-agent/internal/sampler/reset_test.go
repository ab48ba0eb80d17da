//go:build linux && cgo

package sampler

import (
	"os"
	"os/exec"
	"testing"
	"testing/fstest"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpuctl/formats/linux"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A machine has the stand-in library, and a file system of its own, so that its marker pauses no other test.
type machine struct {
	lab.NVML
	t    *testing.T
	root fstest.MapFS
	*Sampler
}

// ranInOwnProcess runs the test in a new process, unless this is that process. A process keeps the first library that it loads.
func ranInOwnProcess(t *testing.T) bool {
	t.Helper()
	const inChild = "GPUCTL_TEST_IN_OWN_PROCESS"
	if os.Getenv(inChild) != "" {
		return false
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inChild+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return true
}

func startMachine(t *testing.T, resetting bool) *machine {
	t.Helper()
	m := &machine{NVML: lab.BuildNVML(t, t.TempDir()), t: t, root: fstest.MapFS{port + "state": {Data: []byte("4: ACTIVE\n")}}}
	expect.OK(t, m.SetGPUs(lab.Eight(lab.BusyGPU(47, 1755))))
	m.setMarker(resetting)
	var err error
	m.Sampler, err = New(nvml.New(nvml.WithLibraryPath(m.Library)), m.root, time.Minute)
	expect.OK(t, err)
	return m
}

func (m *machine) setMarker(present bool) {
	path := linux.ResetMarker[1:] + "1000"
	delete(m.root, path)
	if present {
		m.root[path] = &fstest.MapFile{ModTime: time.Now()}
	}
}

func (m *machine) check(resetting bool) {
	m.t.Helper()
	m.setMarker(resetting)
	expect.OK(m.t, m.CheckForReset())
}

func TestNVMLIsShutDownForAReset(t *testing.T) {
	if ranInOwnProcess(t) {
		return
	}
	m := startMachine(t, false)
	uuid := m.Read().GPUs[5].UUID
	for range 3 {
		expect.Equal(t, m.HoldsGPUs(t), true)
		expect.OK(t, m.RaiseXid(5, 48))
		m.check(true)
		expect.Equal(t, m.HoldsGPUs(t), false)
		paused := m.Read()
		expect.Equal(t, paused.Paused, true)
		expect.Equal(t, paused.GPUs[5].UUID, uuid)
		expect.Equal(t, paused.GPUs[5].Readings, map[string]float64{"hung": 0})
		expect.Equal(t, len(paused.Ports), 1)
		expect.Equal(t, len(paused.Xids), 1)

		m.check(false)
		m.Prime()
		expect.OK(t, m.RaiseXid(5, 79))
		after := m.Read()
		expect.Equal(t, after.Paused || after.Partial, false)
		expect.Near(t, after.GPUs[5].Readings["tensor_active_ratio"], 0.47)
		expect.Equal(t, after.Xids[0].Code, 79)
	}
}

func TestNVMLIsNotStartedDuringAReset(t *testing.T) {
	if ranInOwnProcess(t) {
		return
	}
	m := startMachine(t, true)
	m.Prime()
	expect.Equal(t, m.Read().Paused, true)
	expect.Equal(t, m.HoldsGPUs(t), false)
	m.check(false)
	expect.Equal(t, len(m.Read().GPUs), 8)
}

func TestNVMLIsShutDownOnlyAfterAHungCallHasReturned(t *testing.T) {
	if ranInOwnProcess(t) {
		return
	}
	m := startMachine(t, false)
	gpus := lab.Eight(lab.IdleGPU())
	gpus[3].Hung = true
	expect.OK(t, m.SetGPUs(gpus))
	m.timeout = 200 * time.Millisecond
	expect.Equal(t, m.Read().GPUs[3].Readings["hung"], 1)
	m.check(true)
	expect.Equal(t, m.HoldsGPUs(t), true)
	expect.Equal(t, m.Read().Paused, true)

	expect.OK(t, m.SetGPUs(lab.Eight(lab.IdleGPU())))
	lab.Await(t, "the shutdown", func() bool {
		m.check(true)
		return !m.HoldsGPUs(t)
	})
}

func TestADriverThatDoesNotComeBackIsAnError(t *testing.T) {
	if ranInOwnProcess(t) {
		return
	}
	m := startMachine(t, false)
	m.check(true)
	expect.OK(t, m.SetGPUs(nil))
	m.setMarker(false)
	expect.Fails(t, m.CheckForReset(), "driver is not loaded")
}
