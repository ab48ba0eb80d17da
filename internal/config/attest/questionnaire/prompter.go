package questionnaire

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster/textfmt"
)

// errStopped says that the person has left the questionnaire.
var errStopped = errors.New("stopped")

// A prompter writes questions and reads their answers, one line each.
type prompter struct {
	in    *bufio.Scanner
	out   io.Writer
	width int
}

func newPrompter(opts Options) *prompter {
	return &prompter{in: bufio.NewScanner(opts.In), out: opts.Out, width: opts.Width}
}

// say writes paragraphs, which newlines in the format separate. The arguments may quote the file, so control characters are removed.
func (p *prompter) say(format string, args ...any) {
	for paragraph := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(p.out, ansi.Wordwrap(textfmt.Printable(paragraph), p.width, ""))
	}
}

func (p *prompter) heading(format string, args ...any) { p.say("\n== "+format+" ==", args...) }

// command writes a command without wrapping it, so that it can be copied.
func (p *prompter) command(purpose, command string) {
	fmt.Fprintf(p.out, "%-21s%s\n", purpose, textfmt.Printable(command))
}

// read returns one line, without surrounding space. It returns errStopped for "q", at the end of the input, and when ctx ends.
func (p *prompter) read(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(p.out, textfmt.Printable(prompt), ": ")
	scanned := make(chan bool, 1)
	go func() { scanned <- p.in.Scan() }()
	select {
	case <-ctx.Done():
		fmt.Fprintln(p.out)
		return "", errStopped
	case ok := <-scanned:
		if !ok {
			fmt.Fprintln(p.out)
			return "", cmp.Or(p.in.Err(), errStopped)
		}
	}
	line := strings.TrimSpace(textfmt.Printable(strings.ToValidUTF8(ansi.Strip(p.in.Text()), "\ufffd"))) // an arrow key sends an escape sequence
	if strings.EqualFold(line, "q") || strings.EqualFold(line, "quit") {
		return "", errStopped
	}
	return line, nil
}

// choose returns one of the choices, or "" if the question is skipped. The start of a choice is enough. If several begin
// alike, it is ambiguous, except that "n" means no.
func (p *prompter) choose(ctx context.Context, question string, choices []string) (string, error) {
	for {
		line, err := p.read(ctx, question+" ["+strings.Join(choices, ", ")+"]")
		if line == "" {
			return "", err
		}
		line = strings.ToLower(line)
		line = cmp.Or(map[string]string{"n": "no", "na": "n/a"}[line], line)
		matches := slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return !strings.HasPrefix(choice, line) })
		if len(matches) == 1 {
			return matches[0], nil
		}
		p.say("Type one of these: %s. Or press Enter to skip, or type q to stop.", strings.Join(choices, ", "))
	}
}

// require asks until it has an answer. Enter accepts the suggestion, if there is one.
func (p *prompter) require(ctx context.Context, question, suggestion string) (string, error) {
	if suggestion != "" {
		question += " [" + suggestion + "]"
	}
	for {
		line, err := p.read(ctx, question)
		if answer := cmp.Or(line, suggestion); answer != "" || err != nil {
			return answer, err
		}
		p.say("An answer cannot be saved without this. Type q to stop.")
	}
}
