// Package stream is what gpuctl-agent writes and gpuctl reads: one JSON object
// a line. docs/start/agent.md describes it. Fields and readings may be added within a
// version, and a reader ignores those that it does not know.
package stream

import (
	"encoding/json"
	"fmt"
	"strings"

	"gpuctl/cluster"
)

// Version is the version of the format.
const Version = 1

// Prefix begins each line of the stream. It distinguishes those lines from text that a login shell prints.
const Prefix = `{"gpuctl_agent":`

// A Sample holds all of a node's readings from one moment. It has no timestamp, because the node's clock may be wrong.
type Sample struct {
	Version int    `json:"gpuctl_agent"`
	Driver  string `json:"driver,omitempty"`
	Partial bool   `json:"partial,omitempty"` // a cgroup may be hiding GPUs
	Job     string `json:"job,omitempty"`     // the job that the cgroup belongs to
	Paused  bool   `json:"paused,omitempty"`  // a GPU is being reset, so the GPUs have their identities and no readings
	GPUs    []GPU  `json:"gpus"`
	Ports   []Port `json:"ports"`          // null if they could not be read
	Xids    []Xid  `json:"xids,omitempty"` // those since the previous sample
}

// A GPU has the readings that its driver gave. One that is left out is unknown.
type GPU struct {
	Index     int                `json:"index"`
	Minor     *int               `json:"minor,omitempty"`
	UUID      string             `json:"uuid,omitempty"`
	Model     string             `json:"model,omitempty"`
	Serial    string             `json:"serial,omitempty"`
	BusID     string             `json:"bus_id,omitempty"`
	VBIOS     string             `json:"vbios,omitempty"`
	Domain    string             `json:"nvlink_domain,omitempty"`
	Readings  map[string]float64 `json:"readings"`
	Processes []Process          `json:"processes"` // null if they could not be listed
	Slices    []Slice            `json:"mig,omitempty"`
	Failed    string             `json:"failed,omitempty"` // the first health query that failed, and its error
}

// A Process holds memory on a GPU.
type Process struct {
	PID         int     `json:"pid"`
	Name        string  `json:"name,omitempty"`
	Job         string  `json:"job,omitempty"`
	MemoryBytes *uint64 `json:"memory_bytes,omitempty"`
}

// A Slice is a MIG device.
type Slice struct {
	Profile string `json:"profile"`
	UUID    string `json:"uuid"`
}

// A Port is an InfiniBand or RoCE port.
type Port struct {
	Device    string             `json:"device"`
	Number    int                `json:"port"`
	LinkLayer string             `json:"link_layer,omitempty"`
	Adapter   string             `json:"board_id,omitempty"`
	Firmware  string             `json:"firmware,omitempty"`
	Readings  map[string]float64 `json:"readings"`
}

// An Xid is an error event of a GPU.
type Xid struct {
	UUID       string  `json:"uuid"`
	Code       int     `json:"code"`
	AgeSeconds float64 `json:"age_seconds"`
}

// Parse reads one line.
func Parse(line string) (*Sample, error) {
	var s Sample
	err := json.Unmarshal([]byte(line), &s)
	switch {
	case s.Version > Version:
		return nil, fmt.Errorf("gpuctl-agent writes format %d, and this gpuctl reads up to %d; upgrade gpuctl", s.Version, Version)
	case err != nil || !strings.HasPrefix(line, Prefix):
		return nil, fmt.Errorf("gpuctl-agent wrote a line that cannot be read: %.60q", line)
	default:
		return &s, nil
	}
}

// PortOf converts a port to its form in the stream.
func PortOf(p *cluster.Port) Port {
	return Port{
		Device: p.Device, Number: p.Number, LinkLayer: p.LinkLayer, Adapter: p.Adapter, Firmware: p.Firmware,
		Readings: Name(PortFields, p.Readings[:]),
	}
}
