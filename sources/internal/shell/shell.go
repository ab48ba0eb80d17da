// Package shell runs POSIX shell scripts on this machine or another, and splits their output by command.
//
// A script is always sent on the standard input of "sh -s", so the user's login shell, which may be tcsh or fish,
// never parses it. A random marker frames each command's output, so that text from rc files and banners is ignored.
package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"gpuctl/formats/limit"
)

// A Runner runs scripts on one machine. It is safe for concurrent use.
type Runner interface {
	// Run writes the script's standard output as it arrives. When ctx ends, the script is ended
	// and Run returns soon, but one last write may still be in progress.
	// If the script exits with a failure, the error is an [*ExitError].
	Run(ctx context.Context, script string, stdout io.Writer) error
}

// A Streamer is a Runner that offers another Runner for long-running scripts whose output is needed as it arrives.
type Streamer interface {
	Streaming() Runner
}

// Streaming returns the runner to use in place of r for a long-running script. See [Streamer].
func Streaming(r Runner) Runner {
	if s, ok := r.(Streamer); ok {
		return s.Streaming()
	}
	return r
}

// Capture runs a script and returns its output, with as much as had arrived if there is an error.
// A script that prints too much is ended.
func Capture(ctx context.Context, r Runner, script string) (string, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	out := Output{overflow: end}
	err := r.Run(ctx, script, &out)
	if errors.Is(context.Cause(ctx), errTooMuchOutput) {
		err = errTooMuchOutput
	}
	return out.String(), err
}

// An ExitError is a command's or a script's failure.
type ExitError struct {
	Code   int
	Stderr string
}

func (e *ExitError) Error() string {
	if text := Summary(e.Stderr); text != "" {
		return text
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// The exit codes that a shell and timeout(1) reserve.
const (
	codeTimedOut = 124
	codeNotFound = 127
	codeKilled   = 137
)

// Summary joins the lines of a program's error output into one short line.
func Summary(stderr string) string {
	const maxBytes = 300
	var lines []string
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(line)
		if line != "" && (len(lines) == 0 || lines[len(lines)-1] != line) {
			lines = append(lines, line)
		}
	}
	text := strings.Join(lines, "; ")
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	return text
}

// Quote returns s as one literal shell word.
func Quote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Join returns the command line that runs args exactly.
func Join(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Quote(arg)
	}
	return strings.Join(words, " ")
}

// Token returns a fresh random word that text from a cluster will not contain.
func Token() string { return "g" + rand.Text()[:11] }

// Seconds formats d for timeout(1), rounded up.
func Seconds(d time.Duration) string { return fmt.Sprint(max(1, int(math.Ceil(d.Seconds())))) }

// Remaining returns how long a script may run under ctx.
func Remaining(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return time.Minute
}

var errTooMuchOutput = fmt.Errorf("gpuctl stopped reading the reply: %w", limit.Reply.Err())

// An Output collects what a script prints, and refuses more than [limit.Reply]. It is safe for concurrent use.
type Output struct {
	overflow func(error) // may be nil

	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if limit.Bytes(o.text.Len()+len(p)) <= limit.Reply {
		o.text.Grow(len(p)) // Grow doubles the buffer; Write alone grows it less, and would copy a long reply many times
		return o.text.Write(p)
	}
	if o.overflow != nil {
		o.overflow(errTooMuchOutput)
	}
	return 0, errTooMuchOutput
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
