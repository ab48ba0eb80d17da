package sources

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
)

// dialSocket connects to a Unix socket on the login node, or on this machine if there is no login node.
func (o *opener) dialSocket(ctx context.Context, path string) (net.Conn, error) {
	if o.conn != nil {
		return o.conn.DialSocket(ctx, path)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fs.ErrNotExist
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

// location says how the sources reach their cluster from the login node, as far as that is known without asking the scheduler.
func (o *opener) location(ctx context.Context) string {
	switch {
	case len(o.Hosts) > 0:
		return "hosts " + strings.Join(o.Hosts, ",")
	case o.overAPI():
		return ""
	case o.slurm != nil:
		return o.slurm.Location(ctx)
	case o.Prometheus.URL == "":
		return "this machine"
	default:
		return ""
	}
}
