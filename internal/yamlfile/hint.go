package yamlfile

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// explain puts a hint, if there is one, in the place of an error.
func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	if hint := hint(f.text); hint != "" {
		return fmt.Errorf("%s %s", f.path, hint)
	}
	return err
}

// hint names what editors and chat windows do to a file, which YAML's own complaint does not.
func hint(text string) string {
	for i, line := range strings.Split(text, "\n") {
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return fmt.Sprintf("line %d is not UTF-8 text; save the file as UTF-8", i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("line %d is a Markdown fence; remove it", i+1)
		case strings.HasPrefix(line, "<<<<<<< "):
			return fmt.Sprintf("line %d begins a merge conflict; resolve it", i+1)
		case strings.Contains(indent, "\t") && strings.TrimSpace(line) != "":
			return fmt.Sprintf("line %d is indented with a tab; use spaces", i+1)
		case strings.Contains(line, ":\u00a0") || strings.HasPrefix(line[len(indent):], "\u00a0"):
			return fmt.Sprintf("line %d has a no-break space (U+00A0); replace it with an ordinary one", i+1)
		}
	}
	return ""
}
