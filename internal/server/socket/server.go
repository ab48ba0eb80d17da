package socket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/engine"
	"gpuctl/internal/history/store"
	"gpuctl/internal/version"
)

// A Server answers the clients of one cluster. Set its exported fields before [Server.Serve]. It never changes the cluster.
type Server struct {
	Engine  *engine.Engine // it must give every update to Updates, and no source of it may return text from a job's log
	Updates *Broadcast
	Journal *action.Journal
	// History loads a part of the history. It is nil if the server keeps none.
	History func(context.Context, store.Query) (*cluster.Past, error)
	// SaveHistory adds to the history, if there is one.
	SaveHistory func(context.Context, *store.Batch) error
	// Operators asks the scheduler for the names of its operators and administrators. It is nil if the scheduler cannot say.
	Operators func(context.Context) ([]string, error)
	// Location returns what [Hello] has under that name.
	Location func(context.Context) string
	Window   time.Duration
	Log      *slog.Logger

	started   time.Time
	operators atomic.Pointer[[]string] // nil until they have been read
	encoding  chan struct{}            // has a value while a checkpoint is encoded, which takes much memory
}

const (
	// stuckAfter is how long a client may leave a ping unanswered, or data unread, before it is disconnected.
	stuckAfter = 30 * time.Second
	// checkEvery is how often a stream looks for new journal entries, and checks that its caller is still an operator.
	checkEvery = 500 * time.Millisecond
)

type connKey struct{}

// Serve answers until ctx ends, and then closes the listener and every connection.
func (s *Server) Serve(ctx context.Context, l *Listener) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	s.started, s.encoding = s.Engine.Now(), make(chan struct{}, 1)
	if s.Operators != nil {
		background.Go(func() { s.watchOperators(ctx) })
	}
	background.Go(func() { s.focusOnFindings(ctx) })

	mux := http.NewServeMux()
	mux.Handle("GET /hello", s.handle(s.hello))
	mux.Handle("GET /stream", s.handle(s.stream))
	mux.Handle("PUT /focus", s.handle(s.forOperators(s.focus)))
	mux.Handle("GET /journal", s.handle(s.forOperators(s.sendJournal)))
	mux.Handle("POST /journal", s.handle(s.forOperators(s.acceptChanges)))
	if s.History != nil {
		mux.Handle("GET /history", s.handle(s.history))
		mux.Handle("POST /history", s.handle(s.forOperators(s.acceptSightings)))
	}
	const maxRequests, maxHeaderBytes, bufferBytes = 8, 8 << 10, 128 << 10
	server := &http.Server{
		Handler: mux, Protocols: protocols(), ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: stuckAfter, IdleTimeout: stuckAfter, MaxHeaderBytes: maxHeaderBytes,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxRequests, MaxReceiveBufferPerConnection: bufferBytes, MaxReceiveBufferPerStream: bufferBytes, MaxReadFrameSize: 16 << 10,
			SendPingTimeout: stuckAfter, PingTimeout: stuckAfter, WriteByteTimeout: stuckAfter,
		},
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // the clients poll by themselves until it is back
	s.Log.InfoContext(ctx, "Cockpits can attach", "socket", l.Addr())
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the socket: %w", err)
	}
	return nil
}

// A handler returns a [refusal] only before it has written anything. Any other error ends the reply.
type handler func(w http.ResponseWriter, r *http.Request, c caller) error

// A refusal is a reply that tells the client why its request failed.
type refusal struct {
	status int
	why    string
}

func (r refusal) Error() string { return r.why }

// handle finds out who is calling, and refuses the requests that cannot be answered yet.
func (s *Server) handle(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := r.Context().Value(connKey{}).(*accountConn)
		c, err := s.admit(r.Context(), conn)
		if err == nil {
			err = h(w, r, c)
		}
		if refused, ok := errors.AsType[refusal](err); ok {
			http.Error(w, refused.why, refused.status)
		}
	})
}

func (s *Server) admit(ctx context.Context, conn *accountConn) (caller, error) {
	if !conn.account.requests.Allow() {
		return caller{}, refusal{http.StatusTooManyRequests, "this account has made too many requests"}
	}
	name, err := conn.account.lookUp(ctx)
	switch snapshot := s.Engine.Latest().Snapshot; {
	case err != nil:
		return caller{}, refusal{http.StatusForbidden, err.Error()}
	case len(snapshot.Nodes) == 0 || snapshot.Site.Scheduler == "" && s.Operators != nil:
		return caller{}, refusal{http.StatusServiceUnavailable, "it has not read the cluster yet"}
	case s.isStuck():
		return caller{}, refusal{http.StatusServiceUnavailable, "it has stopped scoring the cluster"}
	case s.Operators != nil && s.operators.Load() == nil && !s.isOperator(caller{conn, name}):
		return caller{}, refusal{http.StatusServiceUnavailable, "it does not know the scheduler's operators yet"}
	case snapshot.Site.OwnJobsOnly:
		return caller{}, refusal{http.StatusServiceUnavailable, "the scheduler hides jobs from its account; make " + snapshot.Site.User + " an operator"}
	default:
		return caller{conn, name}, nil
	}
}

// isStuck reports whether the engine has stopped. It scores every few seconds, even if no source answers.
func (s *Server) isStuck() bool {
	return s.Engine.Now().Sub(s.Engine.Latest().Snapshot.Time) > time.Minute
}

var errNotOperator = refusal{http.StatusForbidden, "only root and the scheduler's operators may do that"}

func (s *Server) forOperators(h handler) handler {
	return func(w http.ResponseWriter, r *http.Request, c caller) error {
		if !s.isOperator(c) {
			return errNotOperator
		}
		return h(w, r, c)
	}
}

func (s *Server) hello(w http.ResponseWriter, r *http.Request, c caller) error {
	snapshot := s.Engine.Latest().Snapshot
	h := Hello{
		Release: version.Release(), Model: modelChecksum(),
		Cluster: cmp.Or(snapshot.Site.NativeName, snapshot.Site.Name), Address: snapshot.Site.Address, Location: s.Location(r.Context()),
		User: c.name, Operator: s.isOperator(c), HasHistory: s.History != nil, Now: s.Engine.Now(), Started: s.started, Window: s.Window,
	}
	return json.NewEncoder(w).Encode(h)
}

// send writes part of a reply, and fails if the client does not read it in time.
func send(w http.ResponseWriter, data []byte) error {
	const pieceBytes = 256 << 10 // so that a slow link has the time that it needs for a large message
	reply := http.NewResponseController(w)
	for len(data) > 0 {
		piece := data[:min(len(data), pieceBytes)]
		data = data[len(piece):]
		deadlineErr := reply.SetWriteDeadline(time.Now().Add(stuckAfter))
		if _, err := w.Write(piece); err != nil || deadlineErr != nil {
			return cmp.Or(err, deadlineErr)
		}
	}
	return cmp.Or(reply.Flush(), reply.SetWriteDeadline(time.Time{}))
}

// readJSON reads a request's body, which may have up to maxBytes.
func readJSON(w http.ResponseWriter, r *http.Request, maxBytes int64, v any) error {
	deadlineErr := http.NewResponseController(w).SetReadDeadline(time.Now().Add(stuckAfter))
	if err := cmp.Or(deadlineErr, json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBytes)).Decode(v)); err != nil {
		return refusal{http.StatusBadRequest, "the request cannot be read: " + err.Error()}
	}
	return nil
}

// oneAtATime runs f while it holds a semaphore.
func oneAtATime(ctx context.Context, semaphore chan struct{}, f func() error) error {
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}
