package socket

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/limit"
	"gpuctl/internal/action"
	"gpuctl/internal/history/store"
)

// A Client is one connection to a server. It does not reconnect, and is safe for concurrent use.
type Client struct {
	Hello
	conn *http.ClientConn
}

// Greet begins to speak on a connection, which the client then owns.
func Greet(ctx context.Context, conn net.Conn) (*Client, error) {
	const pingAfter, pingTimeout = 5 * time.Second, 10 * time.Second
	transport := &http.Transport{
		Protocols: protocols(), HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	http2, err := transport.NewClientConn(ctx, "http", "gpuctl:80")
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &Client{conn: http2}
	c.Hello, err = c.hello(ctx)
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) hello(ctx context.Context) (h Hello, err error) {
	body, err := c.request(ctx, http.MethodGet, "/hello", nil)
	if err != nil {
		return h, err
	}
	defer body.Close()
	err = json.NewDecoder(limit.NewReader(body, limit.File)).Decode(&h)
	return h, err
}

// Wait is for a client without a stream. It returns an error when ctx ends, the server has gone, or the user's rights have changed.
func (c *Client) Wait(ctx context.Context) error {
	for {
		select {
		case <-time.After(stuckAfter / 3):
		case <-ctx.Done():
			return ctx.Err()
		}
		if h, err := c.hello(ctx); err != nil || h.Operator != c.Operator {
			return cmp.Or(err, io.EOF)
		}
	}
}

// Close ends the connection, and every request on it.
func (c *Client) Close() { _ = c.conn.Close() } // nothing that was sent is waiting for a reply

func (c *Client) request(ctx context.Context, method, path string, content any) (io.ReadCloser, error) {
	var body io.Reader
	if content != nil {
		text, err := json.Marshal(content)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(text)
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://gpuctl"+path, body)
	if err != nil {
		return nil, err
	}
	reply, err := c.conn.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	const maxBytes = 1000
	why, _ := io.ReadAll(io.LimitReader(reply.Body, maxBytes)) // what has arrived is enough
	if reply.StatusCode == http.StatusUnprocessableEntity {
		return nil, cluster.Marked(action.ErrRefused, strings.TrimSpace(string(why)))
	}
	return nil, errors.New(strings.TrimSpace(string(why)))
}

// Stream returns a function that waits for the next message. The stream lasts until ctx ends or the function fails.
// The server must be compatible.
func (c *Client) Stream(ctx context.Context, withCharts bool) (next func() (*Message, error), err error) {
	path := "/stream"
	if withCharts {
		path += "?charts"
	}
	body, err := c.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	messages := bufio.NewReader(body)
	return func() (*Message, error) { return decode(messages) }, nil
}

// History returns a part of the server's history. A user who is not an operator gets only their own jobs. The server must be compatible.
func (c *Client) History(ctx context.Context, q store.Query) (*cluster.Past, error) {
	text, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	body, err := c.request(ctx, http.MethodGet, "/history?query="+url.QueryEscape(string(text)), nil)
	if err != nil {
		return nil, fmt.Errorf("read the server's history: %w", err)
	}
	defer body.Close()
	m, err := decode(bufio.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("read the server's history: %w", err)
	}
	if m.Update == nil || m.Update.Past == nil {
		return nil, errors.New("the server has sent no history")
	}
	return m.Update.Past, nil
}

// Report adds to the server's history what an operator has seen without it. The server must be compatible.
func (c *Client) Report(ctx context.Context, seen Sightings) error {
	return c.call(ctx, http.MethodPost, "/history", seen)
}

// Journal returns a function that waits for the next entries of the team's journal. The first call returns all of them at once.
func (c *Client) Journal(ctx context.Context) (next func() ([]json.RawMessage, error), err error) {
	body, err := c.request(ctx, http.MethodGet, "/journal", nil)
	if err != nil {
		return nil, err
	}
	lists := json.NewDecoder(limit.NewReader(body, limit.Stream))
	return func() (entries []json.RawMessage, err error) {
		err = lists.Decode(&entries)
		return entries, err
	}, nil
}

// Send gives the server an operator's changes. If the error is [action.ErrRefused], it has taken the valid entries.
func (c *Client) Send(ctx context.Context, changes Changes) (refused error) {
	for {
		n, size := 0, 0
		for n < len(changes.Entries) && size < maxChangesBytes/4 {
			size += len(changes.Entries[n])
			n++
		}
		err := c.call(ctx, http.MethodPost, "/journal", Changes{changes.Entries[:n], changes.NodeStates})
		if err != nil && !errors.Is(err, action.ErrRefused) {
			return err
		}
		changes, refused = Changes{Entries: changes.Entries[n:]}, cmp.Or(refused, err)
		if len(changes.Entries) == 0 {
			return refused
		}
	}
}

// Focus tells the server which nodes are on an operator's screen, so that it reads them most often.
func (c *Client) Focus(ctx context.Context, nodes []string) error {
	return c.call(ctx, http.MethodPut, "/focus", nodes[:min(len(nodes), maxFocus)])
}

func (c *Client) call(ctx context.Context, method, path string, content any) error {
	body, err := c.request(ctx, method, path, content)
	if err != nil {
		return err
	}
	return body.Close()
}
