//go:build linux && cgo

// Package sampler reads a node. A call into the driver cannot be cancelled, so each device is read on its own goroutine.
// A device that hangs then affects only its own readings.
package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/formats/stream"
)

// A Sampler reads a node's GPUs and ports. It is not safe for concurrent use.
type Sampler struct {
	nv      nvml.Interface
	root    fs.FS
	timeout time.Duration
	node    stream.Sample // what every sample starts from
	ports   *task[[]stream.Port]
	last    []stream.GPU // each GPU as last read, which identifies one that hangs or is not read

	paused bool    // a GPU is being reset
	driver *driver // nil while NVML is shut down
	unsent []xid
}

// A driver holds what is valid only from NVML's start to its shutdown.
type driver struct {
	lib     *library
	events  *events
	devices []*device
	gpus    []*task[*stream.GPU] // one for each device
	xids    *task[[]xid]
}

// New loads NVML, unless a GPU is being reset. root is the machine's file system.
func New(nv nvml.Interface, root fs.FS, timeout time.Duration) (*Sampler, error) {
	s := &Sampler{nv: nv, root: root, timeout: timeout, node: stream.Sample{Version: stream.Version}, ports: newTask(newFabric(root).read)}
	if cgroup, err := fs.ReadFile(root, "proc/self/cgroup"); err == nil {
		s.node.Job, s.node.Partial = linux.JobOf(string(cgroup))
	}
	if err := s.CheckForReset(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Sampler) startDriver() error {
	if ret := s.nv.Init(); ret != nvml.SUCCESS {
		return initError(ret)
	}
	count, ret := s.nv.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return fmt.Errorf("count the GPUs: %w", ret)
	}
	s.node.Driver, _ = s.nv.SystemGetDriverVersion() // "" is unknown
	lib := &library{Interface: s.nv}
	events := newEvents(lib)
	s.driver, s.last = &driver{lib: lib, events: events, xids: newTask(events.read)}, nil
	for i := range count {
		d := &device{lib: lib, root: s.root, events: events, identity: stream.GPU{Index: i}}
		s.driver.devices = append(s.driver.devices, d)
		s.driver.gpus = append(s.driver.gpus, newTask(d.read))
		s.last = append(s.last, d.identity)
	}
	return nil
}

func initError(ret nvml.Return) error {
	switch ret {
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return errors.New("no NVIDIA driver is installed: NVML's library was not found (if it is installed, give its path with --library)")
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return errors.New("the NVIDIA driver is not loaded; load it with `modprobe nvidia`")
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return errors.New("the NVIDIA driver and its library have different versions; reboot the node")
	default:
		return fmt.Errorf("start NVML: %w", ret)
	}
}

// Prime takes the first of the two samples between which tensor activity is measured.
func (s *Sampler) Prime() {
	if !s.paused {
		s.readDevices()
	}
}

// Read takes a sample. It returns within about the timeout, even if a device hangs.
func (s *Sampler) Read() *stream.Sample {
	var sample *stream.Sample
	if s.paused {
		sample = s.readPorts()
	} else {
		sample = s.readDevices()
		s.readXids()
	}
	for _, x := range s.unsent {
		sample.Xids = append(sample.Xids, stream.Xid{UUID: x.uuid, Code: x.code, AgeSeconds: time.Since(x.at).Seconds()})
	}
	s.unsent = nil
	return sample
}

func (s *Sampler) readXids() {
	s.driver.xids.start(time.Now().Add(s.timeout / 10))
	xids, _ := s.driver.xids.await()
	s.unsent = append(s.unsent, xids...)
}

func (s *Sampler) readDevices() *stream.Sample {
	deadline := time.Now().Add(s.timeout)
	for _, t := range s.driver.gpus {
		t.start(deadline)
	}
	s.ports.start(deadline)

	sample := s.node
	sample.GPUs = make([]stream.GPU, 0, len(s.driver.gpus))
	for i, t := range s.driver.gpus {
		switch g, answered := t.await(); {
		case !answered:
			var r readings
			r.flag(cluster.Hung, true)
			hung := s.last[i]
			hung.Readings, hung.Processes, hung.Slices = r.named(), nil, nil
			sample.GPUs = append(sample.GPUs, hung)
		case g == nil:
			sample.Partial = true
		default:
			s.last[i] = *g
			sample.GPUs = append(sample.GPUs, *g)
		}
	}
	sample.Ports, _ = s.ports.await()
	return &sample
}

// A task is a call that may never return. At most one is under way.
type task[T any] struct {
	call     func() T
	result   chan T
	deadline time.Time // zero unless it is under way
}

func newTask[T any](call func() T) *task[T] { return &task[T]{call: call, result: make(chan T, 1)} }

// start starts the call, unless it is still running. A call that has hung keeps its old deadline, so that it does not delay later samples.
func (t *task[T]) start(deadline time.Time) {
	if t.deadline.IsZero() {
		t.deadline = deadline
		go func() { t.result <- t.call() }()
	}
}

// running reports whether the call has started, and has not returned.
func (t *task[T]) running() bool { return !t.deadline.IsZero() && len(t.result) == 0 }

func (t *task[T]) await() (v T, answered bool) {
	select {
	case v = <-t.result:
	case <-time.After(time.Until(t.deadline)):
		if len(t.result) == 0 {
			return v, false
		}
		v = <-t.result
	}
	t.deadline = time.Time{}
	return v, true
}

// A library is NVML, with a cache of which functions it has. Calling a function that an old driver lacks kills the process,
// so all but the oldest functions are checked first.
type library struct {
	nvml.Interface
	symbols sync.Map
}

func (l *library) has(function string) bool {
	found, ok := l.symbols.Load(function)
	if !ok {
		found = l.Extensions().LookupSymbol("nvml"+function) == nil
		l.symbols.Store(function, found)
	}
	return found == true
}
