package probes

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

//go:embed floors.tsv
var floorsTSV string

// Floors are the lowest versions that have each component's security fixes. They are immutable.
type Floors struct {
	date        time.Time
	byComponent map[string][]floor
}

type floor struct {
	line   []int // the release line; empty for any line that has no floor of its own
	lowest version
}

// FloorsText returns the floors file that ships with gpuctl, as a starting point for a site's own.
func FloorsText() string { return floorsTSV }

var defaultFloors = sync.OnceValue(func() *Floors {
	floors, err := parseFloors(floorsTSV, nil)
	if err != nil {
		panic(err) // a test checks that the embedded file parses
	}
	return floors
})

// DefaultFloors returns the floors that ship with gpuctl.
func DefaultFloors() *Floors { return defaultFloors() }

// Date returns when the floors were last checked.
func (f *Floors) Date() time.Time { return f.date }

// Components returns the sorted names of the components that have a floor.
func (f *Floors) Components() []string { return slices.Sorted(maps.Keys(f.byComponent)) }

// ParseFloors reads a site's own file. Its error names every invalid line.
func ParseFloors(text string) (*Floors, error) {
	return parseFloors(text, DefaultFloors().Components())
}

func parseFloors(text string, components []string) (*Floors, error) {
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("line 1: this is not UTF-8 text; save the file as UTF-8")
	}
	f := &Floors{byComponent: map[string][]floor{}}
	var errs []error
	dated := false
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		var err error
		switch fields := strings.Fields(line); {
		case len(fields) == 0, slices.Equal(fields, []string{"format", "1"}):
		case fields[0] == "format":
			return nil, fmt.Errorf("line %d: it is in format %s, and this gpuctl reads format 1; a newer gpuctl may open it",
				i+1, strings.Join(fields[1:], " "))
		case fields[0] == "date" && dated:
			err = errors.New("the date is given twice")
		case fields[0] == "date":
			dated = true
			output := strings.Join(fields[1:], " ")
			f.date, err = time.Parse(time.DateOnly, output)
			if err != nil {
				err = fmt.Errorf("%q is not a date such as 2026-11-26", output)
			}
		case components != nil && !slices.Contains(components, fields[0]):
			err = fmt.Errorf("there is no component %q; choose from %s", fields[0], strings.Join(components, ", "))
		case len(fields) < 3:
			err = errors.New("expected a component, a release line or *, and a version")
		default:
			err = f.add(fields[0], fields[1], fields[2])
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("line %d: %w", i+1, err))
		}
	}
	if !dated {
		errs = append(errs, errors.New(`there is no date; add a line such as "date 2026-11-26"`))
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return f, nil
}

func (f *Floors) add(component, line, lowest string) error {
	v, ok := parseVersion(lowest)
	if !ok || v.rest != "" || len(v.numbers) < 2 {
		return fmt.Errorf("%q is not a version such as 1.3.6 or 1.5.0-rc.3", lowest)
	}
	if strings.HasPrefix(component, "connectx") && len(v.numbers) != 2 {
		return fmt.Errorf("give firmware by its last two fields, not as %s", lowest)
	}
	l, ok := parseVersion(line)
	switch {
	case line != "*" && (!ok || l.rest != "" || l.pre != ""):
		return fmt.Errorf("%q is not a release line such as 1.3, or *", line)
	case !v.within(l.numbers):
		return fmt.Errorf("%s is not in the release line %s", lowest, line)
	case slices.ContainsFunc(f.byComponent[component], func(o floor) bool { return slices.Equal(o.line, l.numbers) }):
		return fmt.Errorf("%s %s already has a floor", component, line)
	}
	f.byComponent[component] = append(f.byComponent[component], floor{l.numbers, v})
	return nil
}
