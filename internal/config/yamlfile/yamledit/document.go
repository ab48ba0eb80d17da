// Package yamledit changes values in a YAML file that a person has written, and leaves the rest of its text as it is.
//
// Encoding a parsed file again would lose its blank lines and move its comments. So this package edits the text, at the
// positions that the parser reports.
package yamledit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"gpuctl/formats/limit"
)

// A Document is the text of a file, with what is needed to save it in the same form.
type Document struct {
	Text string // in UTF-8, without a byte order mark

	path     string
	replaces fs.FileInfo // nil for a new file
	encoding encoding.Encoding
}

// New returns an empty document for a file that does not exist yet. Only its owner will be able to read it.
func New(path string) *Document { return &Document{path: path, encoding: encoding.Nop} }

// Open reads a file that the user may write. It follows symbolic links, so that saving does not replace a link.
// The error is [fs.ErrNotExist] only if there is nothing at the path, not even a link.
func Open(path string) (*Document, error) {
	if _, err := os.Lstat(path); err != nil {
		return nil, err
	}
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is a link to a file that does not exist; create that file, or remove the link", path)
	}
	if err != nil {
		return nil, err
	}
	return openFile(target)
}

func openFile(path string) (*Document, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0) // a rename would replace even a read-only file
	if err != nil {
		return nil, err
	}
	saved, err := limit.ReadFile(path, limit.File)
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	d := &Document{path: path, replaces: info, encoding: encodingOf(saved)}
	d.Text, err = d.encoding.NewDecoder().String(string(saved))
	return d, err
}

func encodingOf(saved []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(saved, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(saved, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(saved, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		return encoding.Nop
	}
}

// Save replaces the file in one step, so that a crash or a full disk leaves the old content.
func (d *Document) Save() error {
	encoded, err := d.encoding.NewEncoder().String(d.Text)
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(d.path), "."+filepath.Base(d.path)+".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(encoded)
	if err := cmp.Or(err, d.keepAccess(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), d.path)
}

// keepAccess gives a temporary file the owner, the group and the mode of the file that it will replace.
func (d *Document) keepAccess(f *os.File) error {
	if d.replaces == nil {
		return nil
	}
	return cmp.Or(copyOwner(f, d.replaces), f.Chmod(d.replaces.Mode().Perm()))
}
