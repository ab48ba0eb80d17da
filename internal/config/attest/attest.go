// Package attest reads and edits the file in which a site declares what gpuctl cannot measure.
package attest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/config/yamlfile"
	"gpuctl/scoring"
)

type file struct {
	Profile      scoring.Profile               `yaml:"profile" optional:"yes"`
	References   scoring.References            `yaml:"references" optional:"yes"`
	Attestations []yamlfile.Entry[attestation] `yaml:"attestations" optional:"yes"`
	Waivers      []yamlfile.Entry[statement]   `yaml:"waivers" optional:"yes"`
	Backports    []yamlfile.Entry[backport]    `yaml:"backports" optional:"yes"`
}

// A statement records who declared something, when, and on what evidence. A waiver has only these fields.
type statement struct {
	Name      string    `yaml:"name" required:"yes"`
	Date      time.Time `yaml:"date" required:"yes"`
	Reference string    `yaml:"reference" required:"yes"`
	Expires   time.Time `yaml:"expires"`
}

type attestation struct {
	Result string `yaml:"result" required:"yes" choices:"pass fail not_applicable"`
	statement
}

type backport struct {
	Version string `yaml:"version" required:"yes"`
	statement
}

// A checker collects the errors that are found by comparing the file with the catalogue, the version floors and today's date.
type checker struct {
	path string
	now  time.Time
	errs []error
}

func (c *checker) errorf(line int, format string, args ...any) {
	c.errs = append(c.errs, &yamlfile.LineError{Path: c.path, Line: line, Text: fmt.Sprintf(format, args...)})
}

// Load reads a file. components lists the components that have a version floor. The error has one line for each mistake.
func Load(path string, components []string, now time.Time) (scoring.Declared, error) {
	text, err := yamlfile.Text(path)
	if err != nil {
		return scoring.Declared{}, fmt.Errorf("read the attestations: %w", err)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 { // a failed export leaves an empty file
		return scoring.Declared{}, fmt.Errorf("%s is empty; fill it in with `gpuctl score --ask`, or start from `gpuctl score --template`", path)
	}
	return Parse(path, text, components, now)
}

// Parse is like [Load], for the text of a file. path is used in error messages.
func Parse(path, text string, components []string, now time.Time) (scoring.Declared, error) {
	parsed, err := yamlfile.Parse(path, text)
	if err != nil {
		return scoring.Declared{}, err
	}
	var f file
	readErr := parsed.ApplyStrict(&f)
	c := &checker{path: path, now: now}
	d := scoring.Declared{
		Profile: f.Profile, References: f.References,
		Attestations: map[string]scoring.Attestation{}, Waivers: map[string]scoring.Statement{}, Backports: map[string]scoring.Backport{},
	}
	for _, e := range f.Attestations {
		v := e.Value
		result := map[string]scoring.Result{"pass": scoring.ResultPass, "fail": scoring.ResultFail, "not_applicable": scoring.ResultNotApplicable}[v.Result]
		switch row := c.criterion(e.Key, e.Line); {
		case row == nil:
		case row.How != "attest":
			c.errorf(e.Line, "%s is measured by gpuctl, so it cannot be attested; to accept its failure, put it under waivers", e.Key)
		case result == scoring.ResultNotApplicable && !row.MayBeExempt():
			c.errorf(e.Line, "%s cannot be not_applicable; answer pass or fail, or remove the entry", e.Key)
		}
		d.Attestations[e.Key] = scoring.Attestation{Statement: c.checkDates(e.Key, e.Line, v.statement), Result: result}
	}
	for _, e := range f.Waivers {
		c.criterion(e.Key, e.Line)
		d.Waivers[e.Key] = c.checkDates(e.Key, e.Line, e.Value)
	}
	for _, e := range f.Backports {
		v := e.Value
		if !slices.Contains(components, e.Key) {
			c.errorf(e.Line, "there is no version floor for %q; choose from %s", e.Key, strings.Join(components, ", "))
		}
		d.Backports[e.Key] = scoring.Backport{Statement: c.checkDates(e.Key, e.Line, v.statement), Version: v.Version}
	}
	return d, yamlfile.InOrder(readErr, c.errs...)
}

func (c *checker) criterion(id string, line int) *scoring.CatalogueRow {
	var ids []string
	for _, row := range scoring.Catalogue() {
		if row.ID == id {
			return &row
		}
		ids = append(ids, row.ID)
	}
	nearest, _ := yamlfile.Nearest(id, ids)
	if at := slices.IndexFunc(ids, func(known string) bool { return strings.HasSuffix(known, "."+id[strings.LastIndex(id, ".")+1:]) }); at >= 0 {
		nearest = ids[at]
	}
	c.errorf(line, "there is no criterion %q; did you mean %s?", id, nearest)
	return nil
}

func (c *checker) checkDates(key string, line int, s statement) scoring.Statement {
	switch {
	case s.Date.After(c.now.AddDate(0, 0, 1)):
		c.errorf(line, "%s is dated %s, which is in the future", key, s.Date.Format(time.DateOnly))
	case !s.Expires.IsZero() && s.Expires.Before(s.Date):
		c.errorf(line, "%s expires before its date", key)
	}
	return scoring.Statement(s)
}
