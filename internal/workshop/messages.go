package workshop

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/tui"
)

// The server and a guest's process exchange gob messages. The process reads one setup and then requests from its standard input,
// and exits when that input ends. It writes replies to its standard output.

type setup struct {
	Demo connect.Demo
	Tour bool
	Size tui.Size
}

// A request has one of its fields set.
type request struct {
	Keys  []byte
	Size  *tui.Size
	Fault string
}

// A reply has one of its fields set.
type reply struct {
	Screen   []byte
	Progress *progress
}

// progress is how far a guest is with their current exercise.
type progress struct {
	Serial   int // increases with each exercise on one cluster
	Exercise string
	Outcome  outcome
	Took     time.Duration // on the cluster's clock; 0 until there is a debrief
}

// An outcome is a stage of an exercise. A better one has a higher value.
type outcome uint8

const (
	starting outcome = iota
	working
	gaveUp
	endedByItself
	solved
)

func progressOf(e *cluster.Exercise) progress {
	if e == nil {
		return progress{}
	}
	p := progress{Serial: e.Serial, Exercise: e.Name, Outcome: working}
	d := e.Debrief
	if d == nil {
		return p
	}
	p.Took = d.Took
	switch {
	case !d.Fixed:
		p.Outcome = gaveUp
	case !d.Acted:
		p.Outcome = endedByItself
	default:
		p.Outcome = solved
	}
	return p
}
