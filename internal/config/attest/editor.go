package attest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"time"

	"gpuctl/internal/config/yamlfile/yamledit"
	"gpuctl/scoring"
)

// An Editor changes an attestation file, one answer at a time. Each change reads the file again, so edits that were made
// meanwhile are kept. A change is either saved completely, or leaves the file as it was.
type Editor struct {
	Path       string
	Components []string // as for [Load]
	Now        time.Time
}

// Read returns what the file declares. A file that is missing or empty declares nothing.
// Read fails if the file has a mistake or cannot be written, because no answer could then be saved.
func (e *Editor) Read() (scoring.Declared, error) {
	_, declared, err := e.open()
	return declared, err
}

func (e *Editor) open() (*yamledit.Document, scoring.Declared, error) {
	doc, err := yamledit.Open(e.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		doc = yamledit.New(e.Path)
	case err != nil:
		return nil, scoring.Declared{}, fmt.Errorf("open the attestations: %w", err)
	}
	if doc.Text == "" {
		doc.Text = Template(e.Components)
	}
	declared, err := Parse(e.Path, doc.Text, e.Components, e.Now)
	return doc, declared, err
}

// Attest saves the answer to one criterion.
func (e *Editor) Attest(id string, a scoring.Attestation) error {
	fields := []yamledit.Field{
		{Key: "result", Value: a.Result.String()},
		{Key: "name", Value: a.Name},
		{Key: "date", Value: a.Date.Format(time.DateOnly)},
		{Key: "reference", Value: a.Reference},
	}
	if !a.Expires.IsZero() {
		fields = append(fields, yamledit.Field{Key: "expires", Value: a.Expires.Format(time.DateOnly)})
	}
	return e.change([]string{"attestations", id}, fields, func(d *scoring.Declared) {
		d.Attestations = maps.Clone(d.Attestations)
		d.Attestations[id] = a
	})
}

// SetProfile saves one key of the profile.
func (e *Editor) SetProfile(key, value string) error {
	return e.change([]string{"profile"}, []yamledit.Field{{Key: key, Value: value}}, func(d *scoring.Declared) {
		profileField(&d.Profile, key).SetString(value)
	})
}

// ProfileValue returns the value of one key of a profile, or "" if it is not declared.
func ProfileValue(p scoring.Profile, key string) string { return profileField(&p, key).String() }

func profileField(p *scoring.Profile, key string) reflect.Value {
	for field, value := range reflect.ValueOf(p).Elem().Fields() {
		if field.Tag.Get("yaml") == key {
			return value
		}
	}
	panic("the profile has no key " + key)
}

// change sets some fields of a section. It saves the file only if that then declares exactly what apply makes of the old declarations.
func (e *Editor) change(section []string, fields []yamledit.Field, apply func(*scoring.Declared)) error {
	doc, want, err := e.open()
	if err != nil {
		return err
	}
	apply(&want)
	err = doc.Set(section, fields...)
	if err == nil {
		err = e.check(doc.Text, want)
	}
	if err != nil {
		return fmt.Errorf("%s was not changed, so edit %s by hand: %w", e.Path, section[len(section)-1], err)
	}
	if err := doc.Save(); err != nil {
		return fmt.Errorf("save the attestations: %w", err)
	}
	return nil
}

func (e *Editor) check(text string, want scoring.Declared) error {
	got, err := Parse(e.Path, text, e.Components, e.Now)
	if err != nil || !reflect.DeepEqual(got, want) {
		return errors.New("the edit would also change other entries, for example through a YAML anchor or alias")
	}
	return nil
}
