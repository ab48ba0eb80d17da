package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
)

var errTruncated = errors.New("the reply was cut short")

// A Script is a list of named commands that run in order in one shell.
// Each has its own result, and a command that fails does not stop the next.
type Script struct {
	marker  string
	text    strings.Builder
	streams []stream
}

// NewScript returns an empty script.
func NewScript() *Script { return NewMarkedScript(Token()) }

// NewMarkedScript returns an empty script with a given marker, which has only letters, digits and hyphens.
// Any script with that marker can split its output.
func NewMarkedScript(marker string) *Script {
	s := &Script{marker: marker}
	s.Line("export LC_ALL=C")
	return s
}

// Line adds shell code whose output is not wanted, such as setting a variable.
func (s *Script) Line(code string) { s.text.WriteString(code + "\n") }

// Add adds a command, which runs in a subshell. Later code finds its exit status in $rc.
func (s *Script) Add(name, command string) {
	fmt.Fprintf(&s.text, `printf '\n%[1]s>%[2]s\n'
{ err=$({ %[3]s
} 2>&1 >&4 4>&-); rc=$?; } 4>&1
printf '%[1]s|%%s|%%s%[1]s<\n' "$rc" "$err"
`, s.marker, name, command)
}

// Stream is Add for a command whose output is too long to hold. The output is written to w as it arrives,
// and never after Run has returned. The command's Result has only the start of the output.
func (s *Script) Stream(name, command string, w io.Writer) {
	s.streams = append(s.streams, stream{begin: []byte(s.marker + ">" + name + "\n"), to: w})
	s.Add(name, command)
}

// Run runs the script. It returns an error only if no command finished. Otherwise each Result has its own error.
func (s *Script) Run(ctx context.Context, r Runner) (Results, error) {
	if len(s.streams) > 0 {
		r = &splitter{Runner: r, streams: s.streams, end: []byte(s.marker + "|")}
	}
	return s.Results(Capture(ctx, r, s.String()))
}

// RunOnAny runs the script on the first route, and tries the others if that one refuses the login.
// It also returns the index of the route that gave the results.
func (s *Script) RunOnAny(ctx context.Context, routes []Runner) (results Results, used int, err error) {
	results, err = s.Run(ctx, routes[0])
	for i := 1; i < len(routes) && errors.Is(err, ErrRefused); i++ {
		if other, otherErr := s.Run(ctx, routes[i]); otherErr == nil {
			return other, i, nil
		}
	}
	return results, 0, err
}

// String returns the script's text.
func (s *Script) String() string { return s.text.String() }

// Results splits the output of a run of the script into results. err is the error with which that run ended.
func (s *Script) Results(out string, err error) (Results, error) {
	if err == nil {
		err = errTruncated
	}
	results := s.parse(out)
	results.unfinished = err
	if len(results.byName) == 0 {
		return results, err
	}
	return results, nil
}

func (s *Script) parse(out string) Results {
	results := Results{byName: map[string]Result{}}
	for _, frame := range strings.Split(out, s.marker+">")[1:] {
		name, frame, _ := strings.Cut(frame, "\n")
		frame, _, finished := strings.Cut(frame, s.marker+"<")
		stdout, trailer, _ := strings.Cut(frame, s.marker+"|")
		codeText, stderr, _ := strings.Cut(trailer, "|")
		code, err := strconv.Atoi(codeText)
		if !finished || err != nil {
			continue
		}
		// Short results are copied, so that keeping a part of one does not keep the whole output in memory.
		const short = 256 << 10
		stderr = strings.Clone(stderr)
		if len(stdout) <= short {
			stdout = strings.Clone(stdout)
		}
		r := Result{Stdout: stdout, Stderr: stderr, Code: code}
		if code != 0 {
			r.Err = &ExitError{Code: code, Stderr: stderr}
		}
		results.byName[name] = r
		results.order = append(results.order, name)
	}
	return results
}

// Results are the outcomes of a script's commands.
type Results struct {
	byName     map[string]Result
	order      []string
	unfinished error
}

// All yields the name and the result of each command that finished, in the order in which they ran.
func (r Results) All() iter.Seq2[string, Result] {
	return func(yield func(string, Result) bool) {
		for _, name := range r.order {
			if !yield(name, r.byName[name]) {
				return
			}
		}
	}
}

// Get returns the named command's result. One that did not finish has an Err and the Code -1.
func (r Results) Get(name string) Result {
	if result, ok := r.byName[name]; ok {
		return result
	}
	return Result{Code: -1, Err: r.unfinished}
}

// A Result is the outcome of one command.
type Result struct {
	Stdout, Stderr string
	Code           int
	Err            error // nil if the command finished and succeeded
}

// Finished reports whether the command ran to its end, whether or not it succeeded.
func (r Result) Finished() bool { return r.Code >= 0 }

// NotFound reports whether the program is not installed.
func (r Result) NotFound() bool { return r.Code == codeNotFound }

// TimedOut reports whether timeout(1) ended the command.
func (r Result) TimedOut() bool { return r.Code == codeTimedOut || r.Code == codeKilled }
