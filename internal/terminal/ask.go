package terminal

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"gpuctl/cluster/textfmt"
)

// OpenControlling opens the terminal that the process was started from, whatever its standard input is.
func OpenControlling() (*os.File, error) {
	if runtime.GOOS == "windows" {
		return os.OpenFile("CONIN$", os.O_RDWR, 0)
	}
	return os.Open("/dev/tty")
}

// Ask prints a question and reads one line from the terminal tty.
// If ctx ends first, a goroutine stays blocked on the read, so the caller should exit soon.
func Ask(ctx context.Context, tty *os.File, question string, echo bool) (string, error) {
	fd := int(tty.Fd())
	if state, err := term.GetState(fd); err == nil {
		defer term.Restore(fd, state) //nolint:errcheck // If this fails, there is nothing else to try.
	}
	lines := strings.Split(question, "\n")
	for i, line := range lines {
		lines[i] = textfmt.Printable(line)
	}
	fmt.Fprint(os.Stderr, strings.Join(lines, "\n"))

	var answer []byte
	done := make(chan error, 1)
	go func() {
		var err error
		if echo {
			answer, err = bufio.NewReader(tty).ReadBytes('\n')
		} else {
			answer, err = term.ReadPassword(fd)
			fmt.Fprintln(os.Stderr)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return strings.TrimRight(string(answer), "\r\n"), err
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return "", ctx.Err()
	}
}
