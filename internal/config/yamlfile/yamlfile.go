// Package yamlfile reads the YAML files that users write into structs, and reports each mistake in the file's own terms.
//
// Field tags control the parsing:
//
//   - "yaml" is the key.
//   - "choices" lists the values that a string may have.
//   - "least" is the minimum of an integer, if it is not 1.
//   - "required" means that the key must be present.
//   - "is" requires a "percent" or an "absolute" path.
//   - "optional" lets a section be empty.
//   - "secret" keeps the value out of error messages.
//
// Aliases and merge keys (<<) may appear anywhere, and any file may give its [Format].
package yamlfile

import (
	"errors"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gpuctl/formats/limit"
)

// ReadStrict opens a file, and applies it as [File.ApplyStrict] does.
func ReadStrict(path string, into any) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	return f.ApplyStrict(into)
}

// Open reads and parses a file.
func Open(path string) (*File, error) {
	text, err := Text(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Text returns the text of a file in UTF-8, or in UTF-16 as PowerShell saves it.
func Text(path string) (string, error) {
	saved, err := limit.ReadFile(path, limit.File)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(saved))
	return text, err
}

// A File is a parsed YAML file that is within the size limits.
type File struct {
	Root *yaml.Node // with all aliases and merge keys expanded; nil if the file is empty

	path, text string
}

// Parse parses the [Text] of a file. path is used in error messages.
func Parse(path, text string) (*File, error) {
	f := &File{path: path, text: text}
	if err := f.parse(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) parse() error {
	for decoder := yaml.NewDecoder(strings.NewReader(f.text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return f.takeFormat()
		case err != nil:
			return f.invalid(err)
		case isNull(document.Content[0]):
			continue
		case f.Root != nil:
			return &LineError{f.path, document.Content[0].Line, "a second document starts here; remove the --- above it"}
		}
		if err := (&resolver{path: f.path}).resolve(&document, 0); err != nil {
			return err
		}
		f.Root = document.Content[0]
	}
}

// Apply applies the file to the struct that into points to. A key with no value changes nothing. The error has one line for
// each mistake.
func (f *File) Apply(into any) error { return f.apply(into, true) }

// ApplyStrict is like [File.Apply], but it treats a key with no value as a mistake.
func (f *File) ApplyStrict(into any) error { return f.apply(into, false) }

func (f *File) apply(into any, allowBlanks bool) error {
	if f.Root == nil {
		return nil
	}
	d := walker{path: f.path, allowBlanks: allowBlanks}
	d.section(f.Root, reflect.ValueOf(into).Elem(), "")
	return f.explain(d.errs)
}
