package sshconn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// DialSocket connects to a Unix socket on the login node, as the user. The error matches [fs.ErrNotExist] if there is none,
// and [cluster.ErrAbsent] if the login node could not be asked.
// Where sshd forbids forwarding, a relay runs on the login node. That holds one session, which it gives up if other work needs it.
func (c *Conn) DialSocket(ctx context.Context, path string) (net.Conn, error) {
	// sshd logs each forwarding that fails, and does not tell the client why.
	const missing = 3
	_, err := shell.Capture(ctx, c, fmt.Sprintf("test -S %s || exit %d", shell.Quote(path), missing))
	if exit, ok := errors.AsType[*shell.ExitError](err); ok && exit.Code == missing {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, cluster.Absent(err.Error())
	}
	client, err := c.client(ctx, false)
	if err != nil {
		return nil, err
	}
	conn, err := client.DialContext(ctx, "unix", path)
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		return c.relay(ctx, client, path)
	}
	return conn, err
}

// Each relay connects to the socket $ARGV[0], prints the line $ARGV[1], and then copies in both directions until either ends.
// Debian's smallest installation has Perl, and Red Hat's has Python.
const (
	perlRelay = `use Socket; socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, sockaddr_un($ARGV[0])) or die "$!\n"; syswrite STDOUT, "$ARGV[1]\n";
$pair = ""; vec($pair, $_, 1) = 1 for 0, fileno S;
while (select($ready = $pair, undef, undef, undef) > 0) {
	($from, $to) = vec($ready, 0, 1) ? (\*STDIN, \*S) : (\*S, \*STDOUT);
	sysread($from, $data, 65536) or exit;
	substr($data, 0, syswrite($to, $data) || exit) = "" while length $data;
}`
	pythonRelay = `import os, select, socket, sys
s = socket.socket(socket.AF_UNIX)
code: int = s.connect_ex(sys.argv[1])
if code: sys.exit(os.strerror(code))
print(sys.argv[2], flush=True)
while True:
    source: int = select.select([0, s.fileno()], [], [])[0][0]
    data: bytes = os.read(source, 65536)
    if not data: break
    while data: data = data[os.write(1 if source else s.fileno(), data):]`
)

// relayScript is one compound command, so that the shell has read all of it before the relay takes over its input.
func relayScript(path, ready string) string {
	args := shell.Join(path, ready)
	return "if command -v perl >/dev/null; then exec perl -e " + shell.Quote(perlRelay) + " -- " + args +
		"; elif command -v python3 >/dev/null; then exec python3 -I -c " + shell.Quote(pythonRelay) + " " + args +
		"; else echo 'sshd forbids forwarding, and the login node has neither perl nor python3' >&2; exit 1; fi\n"
}

func (c *Conn) relay(ctx context.Context, client *ssh.Client, path string) (net.Conn, error) {
	// What the client writes goes to the session only once the relay runs, or the shell would read it.
	near, far := net.Pipe()
	output, toOutput := io.Pipe()
	ready, started := shell.Token(), make(chan struct{})
	lasting, end := c.queue.preemptible(context.WithoutCancel(ctx))
	feed := func(ctx context.Context, stdin io.Writer) {
		_, _ = io.WriteString(stdin, relayScript(path, ready)) // the session's exit reports any failure
		select {
		case <-started:
			defer context.AfterFunc(ctx, func() { _ = far.Close() })()
			_, _ = io.Copy(stdin, far)
			end() // the client has closed the connection, or the relay has ended
		case <-ctx.Done():
		}
	}
	c.watchers.Go(func() {
		defer end()
		toOutput.CloseWithError(runSession(lasting, c.queue, client, "sh -s", feed, toOutput))
	})

	defer context.AfterFunc(ctx, func() { output.CloseWithError(shell.NoAnswer(ctx)) })()
	lines := bufio.NewReader(output)
	for line := ""; !strings.HasSuffix(line, ready+"\n"); { // an rc file may print something first
		var err error
		line, err = lines.ReadString('\n')
		if err != nil {
			end()
			if strings.Contains(err.Error(), "Connection refused") {
				err = syscall.ECONNREFUSED
			}
			return nil, err
		}
	}
	close(started)
	c.watchers.Go(func() {
		_, err := io.Copy(far, lines)
		output.CloseWithError(err)
		_ = far.Close()
	})
	return near, nil
}
