package shell

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A Batch is a [Runner] whose scripts run side by side in one "sh -s", and whose
// output comes when they end. Its owner starts that shell in a process group of
// its own, calls Feed with its input, copies its output to the Batch, and calls End.
//
// A script ends at its deadline or with the shell's input, not when its context is cancelled.
type Batch struct {
	token    string
	requests chan *task
	ended    chan struct{}
	err      error // once it has

	mu      sync.Mutex
	tasks   map[string]*task // by id
	started int
	unread  []byte
}

type task struct {
	id, script string
	deadline   time.Time
	out        Output
	done       chan error
}

// batchPrelude defines "task ID SECONDS SCRIPT". A task's output, followed by
// TOKEN|STATUS|STDERR, comes in frames of TOKEN>ID:TEXT TOKEN<, and last an empty
// one. Each frame is one write of less than PIPE_BUF, so they do not interleave.
// timeout has a process group of its own, so the signal at the end is passed on.
const batchPrelude = `trap 'kill 0' EXIT
task() {
	{
		err=$({ trap 'kill $!' TERM; timeout -k 1 "$2" sh -c "$3" & wait $!; } 2>&1 >&4 4>&-)
		printf 'TOKEN|%s|%s\n' $? "$err"
	} 4>&1 | LC_ALL=C awk -v id="$1" '
		function send(text) { printf "%s", "TOKEN>" id ":" text "TOKEN<"; fflush() }
		{ for (rest = rest $0 "\n"; length(rest) > 4000; rest = substr(rest, 4001)) send(substr(rest, 1, 4000)) }
		END { send(rest); send("") }'
}
`

// NewBatch returns a batch that waits for its shell.
func NewBatch() *Batch {
	return &Batch{token: Token(), requests: make(chan *task), ended: make(chan struct{}), tasks: map[string]*task{}}
}

// Feed writes the shell's input until ctx ends. It ignores errors, since the shell's end tells more.
func (b *Batch) Feed(ctx context.Context, stdin io.Writer) {
	_, _ = io.WriteString(stdin, strings.ReplaceAll(batchPrelude, "TOKEN", b.token))
	for {
		select {
		case t := <-b.requests:
			const early = 3 * time.Second // so that what a hung script has printed arrives in time
			_, _ = fmt.Fprintf(stdin, "(task %s %s %s </dev/null &)\n", t.id, Seconds(time.Until(t.deadline)-early), Quote(t.script))
		case <-ctx.Done():
			return
		}
	}
}

// End tells the batch that its shell has ended, and why.
func (b *Batch) End(err error) {
	b.err = cmp.Or(err, errCutShort)
	close(b.ended)
}

// Run implements [Runner].
func (b *Batch) Run(ctx context.Context, script string, stdout io.Writer) error {
	t := &task{script: script, deadline: time.Now().Add(Remaining(ctx)), done: make(chan error, 1)}
	b.mu.Lock()
	b.started++
	t.id = strconv.Itoa(b.started)
	b.tasks[t.id] = t
	b.mu.Unlock()

	err := b.await(ctx, t)
	b.mu.Lock()
	delete(b.tasks, t.id)
	b.mu.Unlock()
	out, trailer, _ := strings.Cut(t.out.String(), b.token+"|")
	if _, writeErr := io.WriteString(stdout, out); err != nil || writeErr != nil {
		return cmp.Or(err, writeErr)
	}
	status, stderr, _ := strings.Cut(trailer, "|")
	switch code, err := strconv.Atoi(status); {
	case err != nil:
		return errCutShort
	case Result{Code: code}.TimedOut():
		return ErrNoAnswer
	case code != 0:
		return &ExitError{Code: code, Stderr: stderr}
	default:
		return nil
	}
}

func (b *Batch) await(ctx context.Context, t *task) error {
	for requests := b.requests; ; requests = nil {
		select {
		case requests <- t:
		case err := <-t.done:
			return err
		case <-b.ended:
			return b.err
		case <-ctx.Done():
			return NoAnswer(ctx)
		}
	}
}

// Write takes the shell's output, and ignores what is outside the frames.
func (b *Batch) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	frames := bytes.Split(append(b.unread, p...), []byte(b.token+"<"))
	for _, frame := range frames[:len(frames)-1] {
		_, frame, _ = bytes.Cut(frame, []byte(b.token+">"))
		id, text, _ := bytes.Cut(frame, []byte(":"))
		if t := b.tasks[string(id)]; t != nil {
			if _, err := t.out.Write(text); err != nil || len(text) == 0 {
				t.done <- err
				delete(b.tasks, t.id)
			}
		}
	}
	const longestFrame = 4096
	rest := frames[len(frames)-1]
	b.unread = append(b.unread[:0], rest[max(0, len(rest)-longestFrame):]...)
	return len(p), nil
}
