package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"gpuctl/internal/cluster"
)

// A Web is a server that probes are put to: Prometheus's own, or a Grafana.
type Web struct {
	base   *url.URL
	client *http.Client
}

// NewWeb returns a server that is reached as the options say.
func NewWeb(opts Options) (*Web, error) {
	base, err := url.Parse(opts.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, errors.New("it must be a URL that begins with http:// or https://")
	}
	client, err := newHTTPClient(opts.Access, opts.Dial)
	return &Web{base, client}, err
}

// Get returns the reply to a path, which may have a query.
func (w *Web) Get(ctx context.Context, path string) cluster.Answer {
	const most = 4 << 20
	defer w.client.CloseIdleConnections()
	path, query, _ := strings.Cut(path, "?")
	target := w.base.JoinPath(path)
	values, _ := url.ParseQuery(query) // the probes' own text, which need not escape PromQL
	target.RawQuery = values.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return cluster.Answer{Problem: err.Error()}
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return cluster.Answer{Problem: fmt.Sprintf("cannot reach %s: %v", w.base.Redacted(), cmp.Or(errors.Unwrap(err), err))}
	}
	defer resp.Body.Close()
	switch body, err := io.ReadAll(io.LimitReader(resp.Body, most+1)); {
	case err != nil:
		return cluster.Answer{Problem: "its reply was cut short: " + err.Error()}
	case len(body) > most:
		return cluster.Answer{Problem: "its reply is over the limit of 4 MiB"}
	default:
		return cluster.Answer{Out: string(body), Code: resp.StatusCode}
	}
}
