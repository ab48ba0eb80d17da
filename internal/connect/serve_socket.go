package connect

import (
	"context"
	"errors"
	"log/slog"

	"gpuctl/cluster"
	"gpuctl/internal/history/store"
	"gpuctl/internal/server/socket"
	"gpuctl/sources"
)

var errNoHistoryYet = errors.New("it has not read the cluster yet")

// serveSocket lets cockpits and reports attach until ctx ends. The connection must have been opened with opts.
func (c *Connection) serveSocket(ctx context.Context, l *socket.Listener, opts Options, log *slog.Logger) error {
	s := &socket.Server{
		Engine: c.engine, Updates: opts.broadcast, Journal: c.journal, Operators: c.Sources.Operators, Window: opts.Window, Log: log,
		Location: func(context.Context) string { return "" },
	}
	if c.Config.SSH.Host == "" && c.Sources.Location != nil {
		s.Location = c.Sources.Location
	}
	if c.history != nil {
		file := func() *store.Store { return c.history.open(c.engine.Latest().Snapshot) }
		s.History = func(ctx context.Context, q store.Query) (*cluster.Past, error) {
			if file() == nil {
				return nil, errNoHistoryYet
			}
			return file().Load(ctx, q)
		}
		s.SaveHistory = func(ctx context.Context, b *store.Batch) error {
			if file() == nil {
				return errNoHistoryYet
			}
			defer c.history.outdated.Store(true)
			return file().Save(ctx, b)
		}
	}
	return s.Serve(ctx, l)
}

// withoutLogText is a source whose updates have no text from a job's log. What the server never holds, it cannot pass on.
type withoutLogText struct{ sources.Source }

func (s withoutLogText) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	u, err := s.Source.Poll(ctx, req)
	return u.WithoutLogText(), err
}
