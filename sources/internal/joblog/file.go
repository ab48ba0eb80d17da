package joblog

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"gpuctl/internal/trainlog"
	"gpuctl/sources/internal/shell"
)

// What one reading takes of a file: the start of what is new, where a run's
// settings are, and its end. Two files of one job stay under 1 MB together.
const (
	headBytes, tailBytes = 160 << 10, 300 << 10
	// seamBytes of what was read last are read again, to tell whether it is still the same file.
	seamBytes = 256
)

// A file is one log, read from where the last reading left off.
type file struct {
	path   string
	parser *trainlog.Parser

	offset     int64
	seam       string
	modifiedAt time.Time
	problem    string
	missing    bool
}

// The exit codes of [file.command].
const (
	codeMissing = 10 + iota
	codeForbidden
	codeIrregular
)

// command prints the file's size and time, and then what is to be read of it. A pipe or a device would never end.
func (f *file) command() string {
	const script = `f=$1 from=$2
about=$(stat -L -c '%%s %%Y' -- "$f" 2>&1) || case $about in *denied*) exit %[2]d ;; *) exit %[1]d ;; esac
[ -f "$f" ] || exit %[3]d
[ -r "$f" ] || exit %[2]d
echo "$about"; size=${about%% *}
part() { [ "$2" -le 0 ] || tail -c +$(($1 + 1)) -- "$f" | head -c "$2"; }
if [ $((size - from)) -le $((%[4]d + %[5]d)) ]; then part "$from" $((size - from)); else part "$from" %[4]d; part $((size - %[5]d)) %[5]d; fi`
	return shell.Join("timeout", "-k", "1", "10", "sh", "-c", fmt.Sprintf(script, codeMissing, codeForbidden, codeIrregular, headBytes, tailBytes),
		"sh", f.path, strconv.FormatInt(f.offset-int64(len(f.seam)), 10))
}

// read takes in the command's result. It reports whether the file has been
// truncated or replaced, in which case it is to be read again, from its start.
func (f *file) read(r shell.Result) (replaced bool) {
	about, text, _ := strings.Cut(r.Stdout, "\n")
	var size, modified int64
	_, err := fmt.Sscan(about, &size, &modified)
	if f.missing, f.problem = r.Code == codeMissing, f.trouble(r, err); f.problem != "" {
		return false
	}
	due := size - f.offset + int64(len(f.seam))
	if size < f.offset || !strings.HasPrefix(text, f.seam) {
		f.parser.Flush()
		f.offset, f.seam = 0, ""
		return true
	}
	if int64(len(text)) != min(due, headBytes+tailBytes) {
		return false // it shrank while it was read, which the next reading will see
	}
	fresh := text[len(f.seam):]
	if due > int64(len(text)) {
		_, _ = io.WriteString(f.parser, text[len(f.seam):headBytes]) // a parser never fails
		f.parser.Skip()
		fresh = text[headBytes:]
	}
	_, _ = io.WriteString(f.parser, fresh)
	f.offset, f.seam, f.modifiedAt = size, strings.Clone(text[max(0, len(text)-seamBytes):]), time.Unix(modified, 0)
	return false
}

func (f *file) trouble(r shell.Result, unparsed error) string {
	switch {
	case r.Code == codeMissing:
		return "there is no such file on the login node"
	case r.Code == codeForbidden:
		return "you may not read it"
	case r.Code == codeIrregular:
		return "it is not a regular file"
	case r.TimedOut():
		return "its file system does not answer"
	case r.Err != nil:
		return r.Err.Error()
	case unparsed != nil:
		return "its size could not be read"
	default:
		return ""
	}
}
