package table

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

var comparison = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_/%-]*)(!=|<=|>=|=|<|>)(.*)$`)

// Filter compiles an expression into a test of rows. A row must match every term of the expression. A term is one of:
//
//   - a word, which any text column may contain
//   - a hostlist, such as gpu[01-04]
//   - a comparison, such as temp>80 or user=ana
//
// A comparison names a column by its title or its JSON key. It is false for a missing value.
func Filter[T any](columns []Column[T], expression string) (func(T) bool, error) {
	var tests []func(T) bool
	for term := range strings.FieldsSeq(expression) {
		test, err := compileTerm(columns, term)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return func(row T) bool {
		return !slices.ContainsFunc(tests, func(test func(T) bool) bool { return !test(row) })
	}, nil
}

// IsComparison reports whether a term of an expression compares a column with a value that is not empty.
func IsComparison(term string) bool {
	m := comparison.FindStringSubmatch(term)
	return m != nil && m[3] != ""
}

func compileTerm[T any](columns []Column[T], term string) (func(T) bool, error) {
	if m := comparison.FindStringSubmatch(term); m != nil {
		return compileComparison(columns, strings.ToLower(m[1]), m[2], m[3])
	}
	hosts, err := hostSet(term)
	if err != nil {
		return nil, err
	}
	word := strings.ToLower(term)
	delete(hosts, term)    // the term also matches as a word
	var initials [256]bool // of the hosts; testing these saves most lookups in the set
	for host := range hosts {
		initials[host[0]] = true
	}
	matches := func(s string) bool {
		return len(s) >= len(word) && textfmt.ContainsFold(s, word) || s != "" && initials[s[0]] && hosts[s]
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return c.Title == "" || c.Format != nil })
	return func(row T) bool {
		for i := range columns {
			if v := columns[i].Get(row); v.Kind == Text && matches(v.Text) || v.Kind == List && slices.ContainsFunc(v.List, matches) {
				return true
			}
		}
		return false
	}, nil
}

// looksLikeHostlist matches a term that is meant as a hostlist.
// It does not match other text with brackets, such as the job array 12_[1-9%2].
var looksLikeHostlist = regexp.MustCompile(`^[A-Za-z][\w.-]*\[\d`)

// hostSet expands a hostlist. The set is empty for a term that is not one.
func hostSet(term string) (map[string]bool, error) {
	hosts, err := hostlist.Expand(term)
	if err != nil && looksLikeHostlist.MatchString(term) {
		return nil, fmt.Errorf("%w; write one as gpu[01-04,09]", err)
	}
	set := make(map[string]bool, len(hosts))
	for _, host := range hosts {
		set[host] = true
	}
	return set, nil
}

// Unknown returns a function that names a column which the expression compares, and for which a row has no current value.
// That function returns "" if there is no such column. The expression must be one that [Filter] accepts.
func Unknown[T any](columns []Column[T], expression string) func(T) string {
	var names []string
	var compared [][]Column[T]
	for term := range strings.FieldsSeq(expression) {
		if m := comparison.FindStringSubmatch(term); m != nil {
			named, _ := allNamed(columns, m[1])
			if c := numeric(named, typedName(m[1])); c != nil {
				named = []Column[T]{*c}
			}
			names, compared = append(names, m[1]), append(compared, named)
		}
	}
	return func(row T) string {
		current := func(c Column[T]) bool { v := c.Get(row); return !v.unknown() && !v.Stale }
		for i, named := range compared {
			if !slices.ContainsFunc(named, current) {
				return names[i]
			}
		}
		return ""
	}
}

// compileComparison compiles a term such as temp>80. With a column's title, the operand is in the unit shown on screen.
// With a JSON key, it is in that key's unit.
func compileComparison[T any](columns []Column[T], name, operator, operand string) (func(T) bool, error) {
	named, err := allNamed(columns, name)
	if err != nil {
		return nil, err
	}
	// A number and a text may share a name. The operand then decides which of them = and != compare.
	limit, err := parseOperand(operand)
	orders := operator != "=" && operator != "!="
	switch c := numeric(named, name); {
	case c != nil && err == nil:
		if c.Key != name {
			limit *= cmp.Or(c.Unit, 1)
		}
		return compareNumber(c, operator, limit), nil
	case c != nil && (orders || len(named) == 1):
		return nil, fmt.Errorf("%s%s needs a number, not %q", name, operator, operand)
	case orders:
		return nil, fmt.Errorf("%s is text, so it takes = or !=, not %s", name, operator)
	}
	alternatives, err := hostSet(operand)
	if err != nil {
		return nil, err
	}
	equal := func(s string) bool { return alternatives[s] || strings.EqualFold(s, operand) }
	return func(row T) bool {
		known, matches := false, false
		for i := range named {
			if v := named[i].Get(row); v.Kind != Missing {
				known = true
				matches = matches || equal(v.String()) || slices.ContainsFunc(v.List, equal) || named[i].Show != nil && equal(named[i].Show(row))
			}
		}
		return known && matches == (operator == "=")
	}, nil
}

func compareNumber[T any](c *Column[T], operator string, limit float64) func(T) bool {
	holds := func(order int) bool {
		if operator == "!=" {
			return order != 0
		}
		return strings.Contains(operator, string("<=>"[order+1]))
	}
	return func(row T) bool { v := c.Get(row); return v.Kind == Number && holds(cmp.Compare(v.Number, limit)) }
}

// parseOperand parses a number. It converts a duration such as 2h or 1d to seconds.
func parseOperand(s string) (float64, error) {
	if d, err := textfmt.ParseDuration(s); err == nil {
		return d.Seconds(), nil
	}
	n, err := strconv.ParseFloat(strings.TrimSuffix(s, "%"), 64)
	if math.IsNaN(n) { // every number would be greater than it
		return 0, strconv.ErrSyntax
	}
	return n, err
}
