package probes

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/judge"
)

const (
	// floorsFresh is how long the floors' source allows its own table to be used. After that, results show the floors' age.
	floorsFresh = 10 * 24 * time.Hour
	// floorsTTL is how long a version that meets its floor can pass.
	floorsTTL = 90 * 24 * time.Hour
)

type version struct {
	text    string
	numbers []int
	pre     string // such as "rc3"; empty for a release
	rest    string // a packager's suffix, which comparisons ignore
}

// Slurm spells a release candidate 25.11.0-0rc1.
var versionForm = regexp.MustCompile(`^(\d{1,9}(?:\.\d{1,9})*)(?:[-~]0?(alpha|beta|pre|rc)\.?(\d*))?([-+~_].*)?$`)

func parseVersion(text string) (version, bool) {
	m := versionForm.FindStringSubmatch(text)
	if m == nil {
		return version{}, false
	}
	return version{text: text, numbers: numbers(m[1]), pre: m[2] + m[3], rest: m[4]}, true
}

// numbers returns the numbers at the start of text, which are separated by dots or dashes.
func numbers(text string) (all []int) {
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == '-' || r == '+' }) {
		n, err := strconv.Atoi(field)
		if err != nil {
			break
		}
		all = append(all, n)
	}
	return all
}

func (v version) within(line []int) bool {
	return len(v.numbers) >= len(line) && slices.Equal(v.numbers[:len(line)], line)
}

func (v version) compare(o version) int {
	a, b := make([]int, max(len(v.numbers), len(o.numbers))), make([]int, max(len(v.numbers), len(o.numbers)))
	copy(a, v.numbers)
	copy(b, o.numbers)
	const release = "~" // sorts after any letter
	return cmp.Or(slices.Compare(a, b), textfmt.CompareNames(cmp.Or(v.pre, release), cmp.Or(o.pre, release)))
}

// of returns the floor of the most specific release line that contains a version.
func (f *Floors) of(component string, v version) (best floor, ok bool) {
	for _, candidate := range f.byComponent[component] {
		if v.within(candidate.line) && (!ok || len(candidate.line) > len(best.line)) {
			best, ok = candidate, true
		}
	}
	return best, ok
}

// patched judges a version against its floor.
func (s *site) patched(r reply, component, reported string) judge.Outcome {
	return s.patchedAs(r, component, reported, reported)
}

// patchedAs is patched for a component whose floor applies to only the last part of its reported version.
func (s *site) patchedAs(r reply, component, reported, part string) judge.Outcome {
	v, ok := parseVersion(part)
	if !ok || len(v.numbers) < 2 {
		return r.unknown("the version of %s cannot be read from %q", component, excerpt(reported))
	}
	fl, listed := s.floors.of(component, v)
	backport, declared := s.declared.Backports[component]
	declared = declared && backport.Version == reported
	s.usedFloors = true
	lowest := strings.TrimSuffix(reported, part) + fl.lowest.text
	shortfall := "is below the minimum version, " + lowest
	switch {
	case listed && v.compare(fl.lowest) >= 0:
		return s.requireCurrentFloors(r, r.pass("%s %s meets the minimum version, %s", component, reported, lowest))
	case !listed && !slices.ContainsFunc(s.floors.byComponent[component], func(o floor) bool { return v.compare(o.lowest) < 0 }):
		return r.unknown("the version floors have no line for %s %s", component, reported)
	case declared && backport.InForce(s.Now):
		return attested(s.requireCurrentFloors(r, r.pass("%s %s has the fixes backported (%s)", component, reported, &backport.Statement)))
	case !listed:
		shortfall = "belongs to a release line that has no fixed version"
	}
	if declared {
		shortfall += ", and the statement of its backport has expired or is not valid yet"
	}
	return r.fail("%s %s %s", component, reported, shortfall)
}

// requireCurrentFloors turns a pass into an unknown if the floors are too old.
func (s *site) requireCurrentFloors(r reply, o judge.Outcome) judge.Outcome {
	if o.Result == judge.Pass && s.Now.Sub(s.floors.date) > floorsTTL {
		return r.unknown("%s, but the floors date from %s, over 90 days ago", o.Evidence, s.floors.date.Format(time.DateOnly))
	}
	return o
}

// A program is an executable whose --version gives the version of a component.
type program struct {
	name, component string
	pattern         *regexp.Regexp // captures the version
}

func (p program) version(r reply) string {
	if m := p.pattern.FindStringSubmatch(r.first(p.name)); m != nil {
		return m[1]
	}
	return ""
}

// installed judges the programs that a [versionsOf] script found.
func (s *site) installed(r reply, programs ...program) (parts []judge.Outcome) {
	for _, p := range programs {
		if !r.has(p.name) {
			continue
		}
		if v := p.version(r); v != "" {
			parts = append(parts, s.patched(r, p.component, v))
		} else {
			parts = append(parts, r.unknown("%s --version says %q", p.name, excerpt(r.first(p.name))))
		}
	}
	return parts
}
