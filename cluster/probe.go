package cluster

import "time"

// A Probe is one read-only, unprivileged question about how a cluster is set up.
// Package scoring declares each probe next to the check that judges its answer, and a source runs it.
type Probe struct {
	Name string // unique among all probes; it has no spaces
	On   Place
	// Command is POSIX shell, which runs under LC_ALL=C with a deadline and no input. For a web server it is a path to GET.
	Command string
	// OpensGPUs is set if the command holds the GPUs open. It is then left out while gpuctl resets a GPU of the node.
	OpensGPUs bool
}

// A Place is where a probe is asked.
type Place uint8

// The places.
const (
	OnNodes Place = iota // each GPU node
	OnLogin              // the login node, with the scheduler's commands on the PATH
	OnPrometheus
	OnGrafana
	// OnKubernetes is the API server. The Command is either "get PATH FIELD…" or "can-i VERB RESOURCE[.GROUP]".
	// The answer to get covers all pages, and has only the given fields, each of which is a dotted path.
	// The answer to can-i is for the user's own namespace.
	OnKubernetes
)

func (p Place) String() string {
	return [...]string{"each node", "the login node", "Prometheus", "Grafana", "Kubernetes"}[p]
}

// An Answer is what one probe said.
type Answer struct {
	Out    string // its standard output, or a reply's body
	Stderr string
	Code   int // its exit status, or a reply's HTTP status

	// Problem says why there is no answer: it timed out, printed too much, or its server is not configured or not reachable.
	Problem string
}

// Answers holds one machine's answers from one round of probes.
type Answers struct {
	Origin  *Origin
	ByProbe map[string]Answer
	Problem string // why the machine could not be asked at all

	// Unconfirmed holds the previous answer of each probe that got no answer in this round, or that ended in an error.
	Unconfirmed map[string]EarlierAnswer
}

// An EarlierAnswer is what a probe said in some round before the latest.
type EarlierAnswer struct {
	Answer Answer
	Origin *Origin
}

// ProbeResults holds the latest answers to every probe.
type ProbeResults struct {
	Login *Answers // includes the web servers' answers; nil until they have been asked
	Nodes map[string]*Answers

	Asked, Of int // how many machines this round has asked, and will ask; equal once it has ended
}

// ProbedBetween returns the times of the oldest and the newest answers from the login node and the nodes in service.
// Both are zero if there are no answers.
func (s *Snapshot) ProbedBetween() (oldest, newest time.Time) {
	if s.ProbeResults == nil {
		return oldest, newest
	}
	include := func(a *Answers) {
		if a == nil || a.Origin == nil {
			return
		}
		if oldest.IsZero() || a.Origin.At.Before(oldest) {
			oldest = a.Origin.At
		}
		if a.Origin.At.After(newest) {
			newest = a.Origin.At
		}
	}
	include(s.ProbeResults.Login)
	for _, n := range s.Nodes {
		if n.InService() {
			include(s.ProbeResults.Nodes[n.Name])
		}
	}
	return oldest, newest
}

// A ResultFile is a benchmark's output, as a user has supplied it.
type ResultFile struct {
	Name       string    // within its folder, with forward slashes
	ModifiedAt time.Time // not used, since copying a file changes it
	Text       string
	Problem    string // why it could not be read
}
