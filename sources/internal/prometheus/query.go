package prometheus

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

const matcher = `[a-zA-Z_]\w*\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`

var matchers = regexp.MustCompile(`^` + matcher + `(?:\s*,\s*` + matcher + `)*$`)

// parseSelector checks a list of label matchers, and returns it without its braces.
func parseSelector(selector string) (string, error) {
	list := strings.TrimSpace(selector)
	if strings.HasPrefix(list, "{") && strings.HasSuffix(list, "}") {
		list = strings.TrimSpace(list[1 : len(list)-1])
	}
	if list != "" && !matchers.MatchString(list) {
		return "", errors.New(`prometheus.selector must be label matchers with quoted values, such as cluster="atlas", not ` + selector)
	}
	return list, nil
}

// selector picks this cluster's series of the names.
func (s *Source) selector(names []string, more ...string) string {
	if s.matchers != "" {
		more = append(more, s.matchers)
	}
	return "{" + strings.Join(append([]string{`__name__=~"` + strings.Join(names, "|") + `"`}, more...), ",") + "}"
}

// each applies a function to each name's series. Functions drop the name, so
// in one selector two names would collide.
func (s *Source) each(format string, names []string) string {
	terms := make([]string, len(names))
	for i, name := range names {
		terms[i] = fmt.Sprintf(format, s.selector([]string{name}))
	}
	return strings.Join(terms, " or ")
}

// by returns "max by (node labels, more…)", which drops labels that change as
// jobs come and go, and the repeats of a GPU that two jobs share.
func (s *Source) by(more ...model.LabelName) string { return s.aggregate("max", more...) }

// aggregate is [Source.by] with another operator.
func (s *Source) aggregate(operator string, more ...model.LabelName) string {
	labels := slices.Compact(slices.Sorted(slices.Values(slices.Concat(more, s.nodeLabels))))
	return operator + " by (" + strings.TrimPrefix(model.LabelNames(labels).String(), ", ") + ")"
}

// ageQuery asks how old each node's samples are, by the server's clock.
func (s *Source) ageQuery(series ...string) string {
	if len(series) == 0 {
		return ""
	}
	return "time() - " + s.by() + " (" + s.each("timestamp(%s)", series) + ")"
}
