package main

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/term"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/connect"
	"gpuctl/internal/terminal"
)

// console returns the console through which a connection talks to the user. tty is nil if there is no terminal to ask on.
func console(tty *os.File) connect.Console {
	c := connect.Console{Notef: notef, Progress: showProgress}
	if tty != nil {
		c.Ask = func(ctx context.Context, question string, echo bool) (string, error) {
			return terminal.Ask(ctx, tty, question, echo)
		}
		c.LoginNotices = os.Stderr
	}
	return c
}

// notef prints a line that is not data to standard error. The line may quote the cluster, so control characters are removed.
func notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "gpuctl:", textfmt.Printable(fmt.Sprintf(format, args...)))
}

// showProgress replaces the current line, if standard error is a terminal.
func showProgress(text string) {
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K"+text)
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// pageWidth returns the width to which a report wraps its text.
func pageWidth() int {
	const minWidth, defaultWidth, maxWidth = 60, 100, 120
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		return max(minWidth, min(width, maxWidth))
	}
	return defaultWidth
}
