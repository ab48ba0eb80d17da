package benchmarks

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

const (
	passTTL       = 30 * 24 * time.Hour // how long a pass stays valid
	maxZoneOffset = 24 * time.Hour      // some tools print a local time with no zone
)

// A criterion is a scorecard criterion that needs a benchmark.
type criterion struct {
	id     string
	rule   func(*evaluation) judge.Outcome
	recipe string
	remedy string
}

func criteria() []criterion {
	return []criterion{
		downloadCriterion(), coldStartCriterion(), assignmentCriterion(), quickStartCriterion(), servingCriterion(), storageCriterion(),
		sharpCriterion(), collectiveCriterion(), frameworkCriterion(), railCriterion(), trainingCriterion(), rebootCriterion(),
	}
}

// Judge returns the outcome of every benchmark criterion, by ID. r and declared may be nil.
func Judge(r *Results, f *fleet.Fleet, declared *judge.Declared) map[string]judge.Outcome {
	t := &evaluation{runs: r.runsFor(f), Declared: cmp.Or(declared, &judge.Declared{}), fleet: f, nodes: f.Serving}
	for _, n := range t.nodes {
		if gpus := n.GPUCount(); gpus > 0 && !n.HasMIG() {
			t.minGPUs = min(cmp.Or(t.minGPUs, gpus), gpus)
			t.maxGPUs = max(t.maxGPUs, gpus)
		}
	}
	outcomes := map[string]judge.Outcome{}
	for _, row := range criteria() {
		outcomes[row.id] = t.requireKnownFiles(row.rule(t))
	}
	return outcomes
}

// Recipe returns shell code that writes a criterion's result to the folder evidence/. It returns "" for a criterion that needs
// no benchmark.
func Recipe(id string) string {
	if recipe := criterionOf(id).recipe; recipe != "" {
		// The subshell keeps the recipe from changing the shell that it is pasted into.
		return "(\nmkdir -p evidence\n" + recipe + "\n)"
	}
	return ""
}

// Remedy says what to check when a benchmark criterion fails.
func Remedy(id string) string { return criterionOf(id).remedy }

func criterionOf(id string) criterion {
	for _, row := range criteria() {
		if row.id == id {
			return row
		}
	}
	return criterion{}
}

// An evaluation holds the inputs of the rules.
type evaluation struct {
	*judge.Declared
	runs  map[kind][]*run // without the runs that later ones have replaced
	fleet *fleet.Fleet
	nodes []*fleet.Node // in service

	minGPUs, maxGPUs int // per node in service; 0 if unknown
}

// combine merges the outcomes of a criterion's runs. One failure fails it. A pass needs every file to be readable, every
// usable run to pass, and a usable run of each of the named tests.
func (e *evaluation) combine(runs []*run, check func(*run) judge.Outcome, tests ...string) judge.Outcome {
	var by [judge.NotApplicable + 1][]judge.Outcome
	var unread, irrelevant []judge.Outcome
	for _, n := range runs {
		switch {
		case n.failure != "":
			by[judge.Fail] = append(by[judge.Fail], judge.Failed(n.origin, "%s: %s", n.origin.Via, n.failure))
		case n.problem != "":
			unread = append(unread, n.unknown("%s", n.problem))
		case n.irrelevant != "":
			irrelevant = append(irrelevant, n.unknown("%s", n.irrelevant))
		default:
			o := e.requireRecent(n, check(n))
			if o.Result == judge.Pass && n.hosts == nil { // it names no host, so nothing but the user's statement shows that it is from this cluster
				o = o.MarkAttested()
			}
			by[o.Result] = append(by[o.Result], o)
			tests = slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return test == n.test })
		}
	}
	unknowns := slices.Concat(unread, by[judge.Unknown])
	switch {
	case by[judge.Fail] != nil:
		return joined(append(by[judge.Fail], unread...))
	case len(runs) == 0:
		return judge.Undecided("no result has been supplied with --evidence")
	case len(tests) > 0:
		return joined(append(append(unknowns, irrelevant...), judge.Undecided("no usable result for %s", shortList(tests, ", "))))
	case len(unknowns) > 0:
		return joined(unknowns)
	case by[judge.Pass] == nil:
		return joined(irrelevant)
	}
	// A pass is as old as its oldest part.
	slices.SortStableFunc(by[judge.Pass], func(a, b judge.Outcome) int { return a.Origin.At.Compare(b.Origin.At) })
	return joined(by[judge.Pass])
}

// requireKnownFiles turns a pass into an unknown while any file is unrecognized, because that file may hold a fail of this criterion.
func (e *evaluation) requireKnownFiles(o judge.Outcome) judge.Outcome {
	var unknowns []judge.Outcome
	for _, n := range e.runs[unknownKind] {
		unknowns = append(unknowns, n.unknown("%s", n.problem))
	}
	if o.Result != judge.Pass || unknowns == nil {
		return o
	}
	o = joined(unknowns)
	o.Evidence += ". Such a file may hold a failure of this check; repeat its run, or remove it if it is not a result"
	return o
}

// requireRecent turns a pass into an unknown if it is too old, or its age is unknown.
func (e *evaluation) requireRecent(n *run, o judge.Outcome) judge.Outcome {
	switch expired := o.ExpireAfter(e.fleet.Now, passTTL); {
	case o.Result != judge.Pass:
	case o.Origin.At.IsZero():
		return n.unknown("it has no date; put the day of the run in its name or its folder's, as in 2026-03-04/%s", path.Base(n.origin.Via))
	case o.Origin.At.After(e.fleet.Now.Add(maxZoneOffset)):
		return n.unknown("its date is in the future")
	case expired.Result != judge.Pass:
		return n.unknown("%s", expired.Evidence)
	}
	return o
}

// joined returns the first outcome, with the evidence of all.
func joined(outcomes []judge.Outcome) judge.Outcome {
	var evidence []string
	for _, o := range outcomes {
		evidence = append(evidence, o.Evidence)
	}
	o := outcomes[0]
	o.Attested = o.Result != judge.Unknown && slices.ContainsFunc(outcomes, func(part judge.Outcome) bool { return part.Attested })
	o.Evidence = shortList(slices.Compact(evidence), "; ")
	return o
}

func shortList(items []string, separator string) string {
	const most = 4
	if len(items) > most {
		return fmt.Sprintf("%s%sand %d more", strings.Join(items[:most], separator), separator, len(items)-most)
	}
	return strings.Join(items, separator)
}

// requireCoverage turns a pass into an unknown if it covers fewer rails or tiers than exist. The site declares their number under key.
func requireCoverage(o judge.Outcome, tested, of int, noun, key string) judge.Outcome {
	switch {
	case o.Result != judge.Pass:
	case of <= 0:
		o.Result, o.Evidence = judge.Unknown, fmt.Sprintf("%s; declare references.%s to show that no %s is left out", o.Evidence, key, noun)
	case tested < of:
		o.Result, o.Evidence = judge.Unknown, fmt.Sprintf("results cover %d of %s; %s", tested, textfmt.Count(of, noun), o.Evidence)
	}
	o.Attested = o.Attested && o.Result != judge.Unknown
	return o
}
