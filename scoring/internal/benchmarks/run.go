package benchmarks

import (
	"fmt"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

// A kind is what a run measures. Each criterion has one.
type kind uint8

const (
	unknownKind kind = iota
	download
	coldStart
	assignment
	quickStart
	serving
	storage
	sharp
	collective
	framework
	rail
	training
	reboot
)

// A run is one measurement.
type run struct {
	kind    kind      // set only if it differs from the format's kind
	at      time.Time // the time that the tool printed, if any
	origin  *cluster.Origin
	until   time.Time // the latest time at which it can have run; origin.At is the earliest
	hosts   []string  // the hosts that it ran on, if the file names them
	subject string    // a newer run replaces an older one of the same subject

	test    string  // which of its criterion's tests it is, such as "all-reduce"
	place   string  // the device, directory or node that it tested
	summary string  // the measurement, as text
	value   float64 // in the unit of its criterion's limit

	nodes, gpus int
	curve       []point
	log         *cluster.TrainingLog
	model       string // the GPU model

	failure      string // a failure that it shows, whatever its value
	problem      string // why it cannot be read or trusted; this keeps its criterion from passing
	irrelevant   string // why it is not the test that the criterion needs; it neither passes nor fails
	failUnproven string // why missing the limit would prove nothing
	passUnproven string // why reaching the limit would prove nothing
}

// A point is the bus bandwidth at one size of message.
type point struct{ bytes, gbPerSecond float64 }

func unreadable(format string, args ...any) []run {
	return []run{{problem: fmt.Sprintf(format, args...)}}
}

// usable reports whether the run's value may be used.
func (n *run) usable() bool { return n.failure == "" && n.problem == "" && n.irrelevant == "" }

// verdict passes or fails a run. It returns an unknown if the way that the run was made could explain the result.
func (n *run) verdict(ok bool, format string, args ...any) judge.Outcome {
	evidence := fmt.Sprintf(format, args...)
	switch {
	case ok && n.passUnproven != "":
		return n.unknown("%s, but %s", evidence, n.passUnproven)
	case ok:
		return judge.Passed(n.origin, "%s", evidence)
	case n.failUnproven != "":
		return n.unknown("%s, but %s", evidence, n.failUnproven)
	default:
		return judge.Failed(n.origin, "%s: %s", n.origin.Via, evidence)
	}
}

func (n *run) unknown(format string, args ...any) judge.Outcome {
	o := judge.Undecided("%s: %s", n.origin.Via, fmt.Sprintf(format, args...))
	o.Origin = n.origin
	return o
}

// passRatio is the fraction of a reference that a run must reach.
const passRatio = 0.9

// against compares a run with a reference that the site has declared under key.
func (n *run) against(reference float64, key string) judge.Outcome {
	return n.reaches(reference, key).MarkAttested()
}

// reaches compares a run with a reference. If there is none, it asks the site to declare one under key.
func (n *run) reaches(reference float64, key string) judge.Outcome {
	if !(reference > 0) {
		return n.unknown("%s; declare references.%s to check it", n.summary, key)
	}
	percent := 100*n.value/reference + 1e-9 // so that exactly 90% is not lost to rounding
	return n.verdict(percent >= 100*passRatio, "%s, %d%% of %s", n.summary, int(percent), formatNumber(reference))
}

// amended returns copies of runs, and applies amend to the usable ones. Rules use it to add what they know about the cluster.
func amended(runs []*run, amend func(*run)) []*run {
	copies := make([]*run, len(runs))
	for i, n := range runs {
		copies[i] = new(*n)
		if n.usable() {
			amend(copies[i])
		}
	}
	return copies
}
