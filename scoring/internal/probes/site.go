package probes

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// answerTTL is how long a pass or an exemption stays valid without a new answer.
const answerTTL = 24 * time.Hour

// A site holds the inputs of the rules.
type site struct {
	*fleet.Fleet
	declared *judge.Declared
	floors   *Floors
	parsed   map[string]parsedOutput // by output, which most nodes share

	useEarlier bool // use an earlier answer in place of one that is missing
	hasEarlier bool // the current rule asked for a missing answer that has an earlier version

	usedFloors bool // the current rule has compared a version with its floor
}

func (s *site) runsSlurm() bool      { return s.Snapshot.Site.Runs("slurm") }
func (s *site) runsKubernetes() bool { return s.Snapshot.Site.Runs("kubernetes") }

// jobsUseOwnImages reports whether jobs are containers or virtual machines. Such a cluster has no login node either.
func (s *site) jobsUseOwnImages() bool { return s.Snapshot.Site.Scheduler != "" && !s.runsSlurm() }

// A parsedOutput is a script's parsed output. It is shared, and never modified.
type parsedOutput struct {
	facts
	text         string
	ports, rails []port
}

// A reply is a probe's evidence with its time. The passes and exemptions that it creates expire after answerTTL.
type reply struct {
	parsedOutput
	problem  string // why there are no facts
	unprobed bool   // the whole machine has no answers, and problem names the machine
	origin   *cluster.Origin
	now      time.Time
}

func (r reply) pass(format string, args ...any) judge.Outcome {
	return judge.Passed(r.origin, format, args...).ExpireAfter(r.now, answerTTL)
}

func (r reply) exempt(why string) judge.Outcome {
	return judge.Exempt(r.origin, "%s", why).ExpireAfter(r.now, answerTTL)
}

func (r reply) fail(format string, args ...any) judge.Outcome {
	return judge.Failed(r.origin, format, args...)
}

func (r reply) unknown(format string, args ...any) judge.Outcome {
	o := judge.Undecided(format, args...)
	o.Origin = r.origin
	return o
}

// then applies a check to the reply's facts, if it has any.
func (r reply) then(check func(reply) judge.Outcome) judge.Outcome {
	if r.problem != "" {
		return judge.Outcome{Evidence: r.problem, Origin: r.origin}
	}
	return check(r)
}

// emptyReply returns a reply with no facts, for judging data that another source has read.
func (s *site) emptyReply(origin *cluster.Origin) reply { return reply{origin: origin, now: s.Now} }

// answer returns a probe's answer on a node. If n is nil, it returns the answer from the login node or a web server.
func (s *site) answer(n *fleet.Node, p cluster.Probe) (cluster.Answer, reply) {
	var answers *cluster.Answers
	who, notProbed := "it", "it has not been probed"
	if n == nil {
		who, notProbed = "the login node", "the login node has not been probed"
	}
	if probed := s.Snapshot.ProbeResults; probed != nil && n == nil {
		answers = probed.Login
	} else if probed != nil {
		answers = probed.Nodes[n.Name]
	}
	if answers == nil {
		return cluster.Answer{}, reply{problem: notProbed, unprobed: true}
	}
	if earlier, ok := answers.Unconfirmed[p.Name]; ok {
		s.hasEarlier = true
		if s.useEarlier {
			return earlier.Answer, s.emptyReply(earlier.Origin)
		}
	}
	a, asked := answers.ByProbe[p.Name]
	r := s.emptyReply(answers.Origin)
	switch {
	case !asked && answers.Problem != "":
		r.problem = who + " could not be probed: " + answers.Problem
		r.unprobed = true
	case !asked || answers.Origin == nil:
		r.problem = "probe " + p.Name + " has not been run"
	case a.Problem != "":
		r.problem = "probe " + p.Name + ": " + a.Problem
	}
	return a, r
}

// ask returns the facts that a script printed.
func (s *site) ask(n *fleet.Node, p cluster.Probe) reply {
	a, r := s.answer(n, p)
	if r.problem != "" {
		return r
	}
	f, ok := s.parsed[a.Out]
	if !ok {
		f.text, f.facts = a.Out, parseFacts(a.Out)
		f.ports = parsePorts(f.facts["port"])
		f.rails = fastestActive(f.ports)
		s.parsed[a.Out] = f
	}
	switch {
	case a.Code != 0:
		r.problem = fmt.Sprintf("probe %s: %s", p.Name, cmp.Or(excerpt(a.Stderr), fmt.Sprint("exit status ", a.Code)))
	case f.facts == nil, strings.HasPrefix(p.Command, loginShell) && !strings.Contains(a.Out, beginMarker):
		r.problem = "probe " + p.Name + ": its answer is cut short, or cannot be read"
	default:
		r.parsedOutput = f
	}
	return r
}

func (s *site) onLogin(p cluster.Probe, check func(reply) judge.Outcome) judge.Outcome {
	return s.ask(nil, p).then(check)
}

// andLogin combines the nodes' outcome with the login node's, if the cluster has a login node.
func (s *site) andLogin(nodes, login judge.Outcome) judge.Outcome {
	if s.jobsUseOwnImages() {
		return nodes
	}
	return all(nodes, login)
}

// onNodes applies a check to each node's facts, as [judge.EveryNode] does.
func (s *site) onNodes(passed string, p cluster.Probe, check func(*fleet.Node, reply) judge.Outcome) judge.Outcome {
	return judge.EveryNode(s.Fleet, passed, func(n *fleet.Node) judge.Outcome {
		return s.ask(n, p).then(func(r reply) judge.Outcome { return check(n, r) })
	})
}

// onReplies is onNodes for a check that needs only the reply. It judges each distinct output once.
func (s *site) onReplies(passed string, p cluster.Probe, check func(reply) judge.Outcome) judge.Outcome {
	judged := map[string]judge.Outcome{}
	return s.onNodes(passed, p, func(_ *fleet.Node, r reply) judge.Outcome {
		current := r.origin.Age(s.Now) <= answerTTL
		o, ok := judged[r.text]
		if ok && current {
			o.Origin = r.origin
			return o
		}
		o = check(r)
		if current && o.Origin == r.origin {
			judged[r.text] = o
		}
		return o
	})
}
