package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/crypto/ssh"

	"gpuctl/sources/internal/shell"
)

// leash wraps a script so that it cannot outlive its session. Without a
// terminal, closing a session or killing the client signals nothing on the far
// side, but it does close standard input, which the second process waits for.
const leash = `{ exec 3<&0
timeout -k 2 %s sh -c %s </dev/null 3<&- & p=$!
{ read _ <&3; kill $p; } >/dev/null 2>&1 & w=$!
wait $p; r=$?; kill $w 2>/dev/null; exit $r; }
`

// run runs a script in a session of its own.
func run(ctx context.Context, client *ssh.Client, script string, stdout io.Writer) error {
	// On a link that has gone silent no SSH call returns until the keepalive
	// closes the connection, which is then what ends this goroutine.
	ended := make(chan error, 1)
	go func() { ended <- runSession(ctx, client, script, stdout) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	const lastWords = 500 * time.Millisecond
	select {
	case err := <-ended:
		return err
	case <-time.After(lastWords):
		return shell.NoAnswer(ctx)
	}
}

func runSession(ctx context.Context, client *ssh.Client, script string, stdout io.Writer) error {
	session, err := openSession(ctx, client)
	if err != nil {
		return err
	}
	defer session.Close()
	stdin, err := session.StdinPipe()
	if err != nil {
		return fmt.Errorf("open an SSH session: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()

	var stderr shell.Output
	session.Stdout, session.Stderr = stdout, &stderr
	if err = session.Start("sh -s"); err == nil {
		// The deadline here comes first; the far side's is for when this side has gone.
		const margin = 2 * time.Second
		_, _ = fmt.Fprintf(stdin, leash, shell.Seconds(shell.Remaining(ctx)+margin), shell.Quote(script)) // Wait says why it failed
		err = session.Wait()
	}

	_, dropped := errors.AsType[*ssh.ExitMissingError](err)
	exit, exited := errors.AsType[*ssh.ExitError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = shell.NoAnswer(ctx)
	case exited:
		err = &shell.ExitError{Code: exit.ExitStatus(), Stderr: stderr.String()}
	case dropped, errors.Is(err, io.EOF):
		err = errDropped
	}
	return err
}

var errDropped = errors.New("the SSH connection dropped; gpuctl will reconnect")

// openSession waits its turn where sshd's MaxSessions is used up.
func openSession(ctx context.Context, client *ssh.Client) (*ssh.Session, error) {
	const pause = 100 * time.Millisecond
	for {
		session, err := client.NewSession()
		if err == nil {
			return session, nil
		}
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			return nil, errDropped
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("sshd allows no more sessions (MaxSessions); lower nodes.concurrency: %w", err)
		}
	}
}
