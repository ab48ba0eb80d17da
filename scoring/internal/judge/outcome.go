// Package judge holds the types that the scorecard's checks share: the result of a criterion, the way that nodes' outcomes
// combine into one, and what a site may declare.
package judge

import (
	"fmt"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// A Result is the verdict on a criterion. There is no partial credit.
type Result uint8

// The results.
const (
	Unknown Result = iota
	Pass
	Fail
	NotApplicable
)

func (r Result) String() string { return [...]string{"unknown", "pass", "fail", "not_applicable"}[r] }

// An Outcome is a result with its evidence.
type Outcome struct {
	Result   Result
	Evidence string
	Origin   *cluster.Origin // where the evidence came from; may be nil
	Blamed   []Blame         // the nodes that fail, then those that could not be judged

	// Attested is set if the result depends, even in part, on a person's declaration.
	Attested bool
	// OldFloors is the age of the version floors that the result depends on. It is 0 unless they are over 10 days old.
	OldFloors time.Duration
}

// A Blame says why some nodes keep a criterion from passing. It groups nodes, because thousands usually have the same reason.
type Blame struct {
	Nodes    []string
	Result   Result
	Evidence string
}

// Nodes lists the nodes that are blamed, one by one.
func (o *Outcome) Nodes() (nodes []NodeOutcome) {
	for _, b := range o.Blamed {
		for _, name := range b.Nodes {
			nodes = append(nodes, NodeOutcome{name, b.Result, b.Evidence})
		}
	}
	return nodes
}

// A NodeOutcome says why one node keeps a criterion from passing.
type NodeOutcome struct {
	Node     string
	Result   Result
	Evidence string
}

// Passed returns a passing outcome with its evidence.
func Passed(origin *cluster.Origin, format string, args ...any) Outcome {
	return Outcome{Result: Pass, Origin: origin, Evidence: fmt.Sprintf(format, args...)}
}

// Failed returns a failing outcome with its evidence.
func Failed(origin *cluster.Origin, format string, args ...any) Outcome {
	return Outcome{Result: Fail, Origin: origin, Evidence: fmt.Sprintf(format, args...)}
}

// Undecided returns an unknown outcome. The text says what is missing.
func Undecided(format string, args ...any) Outcome {
	return Outcome{Evidence: fmt.Sprintf(format, args...)}
}

// Exempt returns a not-applicable outcome. It must be based on an observed fact or a declared profile.
func Exempt(origin *cluster.Origin, format string, args ...any) Outcome {
	return Outcome{Result: NotApplicable, Origin: origin, Evidence: fmt.Sprintf(format, args...)}
}

// ExpireAfter turns a pass or an exemption into an unknown if its evidence is older than ttl. A fail stays until it is rechecked.
func (o Outcome) ExpireAfter(now time.Time, ttl time.Duration) Outcome {
	if (o.Result == Pass || o.Result == NotApplicable) && o.Origin != nil && now.Sub(o.Origin.At) > ttl {
		return Undecided("its evidence is %s old, and is valid for only %s", textfmt.Duration(now.Sub(o.Origin.At)), textfmt.Duration(ttl))
	}
	return o
}

// MarkAttested marks a result as depending on what the site has declared.
func (o Outcome) MarkAttested() Outcome {
	o.Attested = o.Result != Unknown
	return o
}
