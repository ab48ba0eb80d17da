//go:build linux && cgo

package sampler

import (
	"fmt"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/formats/stream"
)

// ResetCheckEvery is how often [Sampler.CheckForReset] must be called. A reset waits two seconds for the readers.
const ResetCheckEvery = 500 * time.Millisecond

// CheckForReset shuts NVML down while gpuctl resets a GPU of the node, and starts it again afterwards.
// The driver refuses to reset a GPU that NVML holds open. After an error the sampler must not be used.
func (s *Sampler) CheckForReset() error {
	s.paused = linux.Resetting(s.root, time.Now())
	switch {
	case s.paused && s.driver != nil:
		return s.stopDriver()
	case !s.paused && s.driver == nil:
		return s.startDriver()
	default:
		return nil
	}
}

// stopDriver does nothing while a call has hung, because a shutdown would wait for that call, or free what it uses. The next check tries again.
func (s *Sampler) stopDriver() error {
	d := s.driver
	if slices.ContainsFunc(d.gpus, (*task[*stream.GPU]).running) {
		return nil
	}
	s.readXids()
	if d.xids.running() {
		return nil
	}
	if d.events.set != nil && d.lib.has("EventSetFree") {
		_ = d.events.set.Free() // only the shutdown must succeed
	}
	for _, device := range d.devices {
		if r := device.gpm.request; r != nil && d.lib.has("GpmSampleFree") {
			_, _ = r.Sample1.Free(), r.Sample2.Free()
		}
	}
	s.driver = nil
	if ret := s.nv.Shutdown(); ret != nvml.SUCCESS {
		return fmt.Errorf("shut NVML down for a GPU reset: %w", ret)
	}
	return nil
}

// readPorts takes the sample of a pause. A gpuctl that does not know Paused also takes the GPUs' health for unknown, because of Failed.
// It would take a GPU for missing if the GPU had no reading at all, or if the list was short and not Partial.
func (s *Sampler) readPorts() *stream.Sample {
	sample := s.node
	sample.Paused, sample.Partial, sample.GPUs = true, true, make([]stream.GPU, 0, len(s.last))
	var r readings
	r.flag(cluster.Hung, false)
	for _, g := range s.last {
		g.Readings, g.Processes, g.Slices, g.Failed = r.named(), nil, nil, linux.ResetProblem
		sample.GPUs = append(sample.GPUs, g)
	}
	s.ports.start(time.Now().Add(s.timeout))
	sample.Ports, _ = s.ports.await()
	return &sample
}
