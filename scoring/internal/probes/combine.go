package probes

import (
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// all combines the outcomes of a rule's parts. There must be at least one. The order of precedence is fail, unknown, pass, exemption.
func all(parts ...judge.Outcome) judge.Outcome {
	for _, result := range []judge.Result{judge.Fail, judge.Unknown} {
		if i := slices.IndexFunc(parts, func(o judge.Outcome) bool { return o.Result == result }); i >= 0 {
			return parts[i]
		}
	}
	joined := parts[0]
	var evidence []string
	for _, o := range parts {
		if o.Result != judge.Pass {
			continue
		}
		if evidence == nil {
			joined = o
		}
		joined.Attested = joined.Attested || o.Attested
		if !slices.Contains(evidence, o.Evidence) {
			evidence = append(evidence, o.Evidence)
		}
	}
	if evidence != nil {
		joined.Evidence = strings.Join(evidence, "; ")
	}
	return joined
}

// attested marks an outcome as depending on what the site has declared.
func attested(o judge.Outcome) judge.Outcome { return o.MarkAttested() }

// onLoginLabelled is onLogin for a rule that covers other nodes too. It makes sure that the evidence names the login node.
func (s *site) onLoginLabelled(p cluster.Probe, check func(reply) judge.Outcome) judge.Outcome {
	r := s.ask(nil, p)
	o := r.then(check)
	if !r.unprobed {
		o.Evidence = "the login node: " + o.Evidence
	}
	return o
}

// A trait is a value that all nodes of a class should share.
type trait struct{ class, value string }

// consistent applies a check to each node, and fails the nodes whose trait is not the most common one in their class.
func (s *site) consistent(passed string, p cluster.Probe, check func(*fleet.Node, reply) (trait, judge.Outcome)) judge.Outcome {
	type reading struct {
		trait
		judge.Outcome
	}
	at := func(n *fleet.Node) int {
		i, _ := s.Snapshot.NodeIndex(n.Name)
		return i
	}
	read := make([]reading, len(s.Nodes))
	count := map[trait]int{}
	usual := map[string]trait{}
	for _, n := range s.Serving {
		var t trait
		o := s.ask(n, p).then(func(r reply) (o judge.Outcome) {
			t, o = check(n, r)
			return o
		})
		read[at(n)] = reading{t, o}
		if t.value != "" {
			count[t]++
			if count[t] > count[usual[t.class]] {
				usual[t.class] = t
			}
		}
	}
	return judge.EveryNode(s.Fleet, passed, func(n *fleet.Node) judge.Outcome {
		r := read[at(n)]
		if u := usual[r.class]; r.value != "" && r.trait != u {
			return s.ask(n, p).fail("it has %s, which differs from %s on %s", r.value, u.value, textfmt.Count(count[u], "node"))
		}
		return r.Outcome
	})
}
