package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"gpuctl/formats/endpoint"
)

const requestTimeout = 10 * time.Second

// A poster sends JSON to a path below one URL.
type poster interface {
	post(ctx context.Context, path string, body any) error
}

// A client is a poster whose errors have none of its URL's secrets.
type client struct {
	url  endpoint.URL
	http *http.Client
}

func newClient(u endpoint.URL) *client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true} // requests are rare
	return &client{url: u, http: &http.Client{Transport: u.Transport(transport), Timeout: requestTimeout}}
}

func (c *client) post(ctx context.Context, path string, body any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String()+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return &replyError{status: resp.StatusCode, retryAfter: parseRetryAfter(resp.Header.Get("Retry-After"))}
	}
	return nil
}

// A replyError is a reply other than a success. It leaves out the reply's text, which may repeat the URL.
type replyError struct {
	status     int
	retryAfter time.Duration
}

func (e *replyError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.status, http.StatusText(e.status))
	if !e.temporary() {
		text += "; check the URL under notify in the config"
	}
	return text
}

func (e *replyError) temporary() bool {
	return e.status >= http.StatusInternalServerError || e.status == http.StatusTooManyRequests || e.status == http.StatusRequestTimeout
}

// parseRetryAfter reads a number of seconds or a date. It returns 0 for anything else.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
