package yamlfile

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"gpuctl/cluster/textfmt"
)

// set stores a value. If the value is invalid, it returns a description of a valid one.
func set(field reflect.Value, n *yaml.Node, tag reflect.StructTag) (want string) {
	choices := strings.Fields(tag.Get("choices"))
	switch p := field.Addr().Interface().(type) {
	case *time.Duration:
		var err error
		*p, err = textfmt.ParseDuration(n.Value)
		if err != nil {
			return "a time with its unit, such as 30s, 5m or 1h"
		}
	case *time.Time:
		var err error
		*p, err = time.Parse("2006-1-2", strings.NewReplacer("/", "-", ".", "-").Replace(strings.TrimSpace(n.Value)))
		if err != nil {
			return "a date such as 2026-03-04"
		}
	case *int:
		var err error
		least, _ := strconv.Atoi(cmp.Or(tag.Get("least"), "1"))
		*p, err = strconv.Atoi(n.Value)
		if err != nil || *p < least || *p > 1000 {
			return fmt.Sprintf("a whole number from %d to 1000", least)
		}
	case *float64:
		var err error
		*p, err = strconv.ParseFloat(n.Value, 64)
		if tag.Get("is") == "percent" && (err != nil || !(*p > 1 && *p <= 100)) { // a value of 1 or less is probably a ratio
			return "a percentage above 1 and up to 100, without the % sign"
		}
		if err != nil || !(*p > 0 && *p < 1e12) {
			return "a number above 0, without a unit"
		}
	case *bool:
		switch strings.ToLower(n.Value) {
		case "true", "yes", "on":
			*p = true
		case "false", "no", "off":
			*p = false
		default:
			return "true or false"
		}
	case *[]string:
		if n.Kind == yaml.MappingNode || slices.ContainsFunc(n.Content, nested) || n.Decode(p) != nil {
			return "a list, such as [a, b]"
		}
	case *string:
		*p = strings.TrimSpace(n.Value)
		if tag.Get("is") == "absolute" && !strings.HasPrefix(*p, "/") {
			return "a path that begins with /"
		}
		return checkText(p, n, choices, tag.Get("required") != "")
	}
	return ""
}

func nested(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }

// setMapValue is [set] for the value of a map entry. It keeps text unchanged, and allows the number 0.
func setMapValue(value reflect.Value, n *yaml.Node) (want string) {
	switch p := value.Addr().Interface().(type) {
	case *float64:
		var err error
		*p, err = strconv.ParseFloat(n.Value, 64)
		if err != nil || !(*p >= 0 && *p < 1e12) {
			return "a number of 0 or more, without a unit"
		}
	case *string:
		if n.Kind != yaml.ScalarNode || n.Decode(p) != nil {
			return "a single text value"
		}
	}
	return ""
}

var ticketNumber = regexp.MustCompile(`^#\d`)

func checkText(text *string, n *yaml.Node, choices []string, required bool) (want string) {
	if len(choices) > 0 {
		*text = strings.ToLower(*text)
		*text = cmp.Or(map[string]string{"true": "yes", "false": "no"}[*text], *text)
	}
	switch {
	case len(choices) > 0 && !slices.Contains(choices, *text):
		return "one of " + strings.Join(choices, ", ")
	case n.Kind != yaml.ScalarNode || required && *text == "":
		return "a single text value"
	case required && n.Style == 0 && ticketNumber.MatchString(n.LineComment):
		return "in quotes, since YAML takes what follows # for a comment"
	default:
		return ""
	}
}
