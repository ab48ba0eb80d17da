// Package slurmrest reads Slurm through slurmrestd, from API v0.0.38 to v0.0.45, and drains its nodes.
//
// One set of types reads every version: a number may be bare or an object, and a state may be a word or a list.
// Package slurm interprets the values. The API is described at https://slurm.schedmd.com/rest_api.html.
package slurmrest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/formats/endpoint"
	"gpuctl/formats/limit"
)

// Options say which slurmrestd to read, and how. docs/start/slurmrestd.md describes each.
type Options struct {
	URL     string
	Version string // such as v0.0.42; empty to negotiate it
	User    string // empty for the one that the token names
	CAFile  string

	// At most one of these is set. With none, the token is in SLURM_JWT.
	TokenEnv, TokenFile, TokenCommand string
}

// A Client talks to one slurmrestd. It is safe for concurrent use.
type Client struct {
	base    endpoint.URL
	http    *http.Client
	tokens  *tokens
	pinned  version // 0 to negotiate
	cluster string  // the cluster that the server must serve; empty for any

	mu        sync.Mutex
	version   version // 0 until negotiated
	site      *cluster.Site
	notBefore time.Time // the server has asked for no requests before this time
}

// NewClient returns a client that refuses to read any but the named cluster, if one is named. It sends nothing until it is used.
func NewClient(opts Options, clusterName string) (*Client, error) {
	base, err := endpoint.Parse(opts.URL)
	switch {
	case err != nil:
		return nil, errors.New("slurmrestd.url must be a URL that begins with http:// or https://")
	case !base.OnlyPath():
		return nil, errors.New("slurmrestd.url must have no user, password or query; give the token in SLURM_JWT, or set slurmrestd.token_file")
	}
	c := &Client{base: base, cluster: clusterName}
	c.pinned, err = parseVersion(opts.Version)
	if err != nil {
		return nil, err
	}
	c.tokens, err = newTokens(opts)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 15 * time.Second, IdleConnTimeout: 15 * time.Second}
	if opts.CAFile != "" {
		text, err := os.ReadFile(opts.CAFile)
		if err != nil {
			return nil, fmt.Errorf("slurmrestd.ca_file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("slurmrestd.ca_file: %s holds no certificate in PEM form", opts.CAFile)
		}
	}
	// The client follows no redirect, because that would send the token to another address.
	c.http = &http.Client{Transport: limit.Transport(base.Transport(transport), limit.Stream)}
	return c, nil
}

// Host returns the server's host name.
func (c *Client) Host() string { return c.base.Public().Hostname() }

// Close drops the connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// A request is a GET, or a POST if it has a body.
type request struct {
	path  string // escaped, and relative to the base URL
	query url.Values
	body  []byte

	deletes bool
}

func (r request) method() string {
	switch {
	case r.deletes:
		return http.MethodDelete
	case r.body != nil:
		return http.MethodPost
	default:
		return http.MethodGet
	}
}

func (c *Client) url(r request) string {
	target := c.base.Public().JoinPath(r.path)
	target.RawQuery = r.query.Encode()
	return target.String()
}

// describe returns the request, for a person to read. It leaves out the path of slurmrestd.url, which may be a secret.
func (c *Client) describe(r request) string {
	return strings.TrimSpace(r.method() + " " + c.url(r) + " " + string(r.body))
}

// do sends a request. It retries a GET once, after a short wait that the server asks for,
// or with a new token if the first was refused. It sends a change only once.
func (c *Client) do(ctx context.Context, r request, into *reply) error {
	const maxWait = 5 * time.Second
	err := c.send(ctx, r, into)
	if r.method() != http.MethodGet {
		return err
	}
	switch wait := c.pause(); {
	case errors.Is(err, errRenewed):
	case wait > 0 && wait <= maxWait && errors.Is(err, errBusy):
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return err
		}
	default:
		return err
	}
	return c.send(ctx, r, into)
}

// pause returns how much longer the server has asked gpuctl to wait.
func (c *Client) pause() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Until(c.notBefore)
}

func (c *Client) busy() error {
	return cluster.Marked(errBusy, fmt.Sprintf("%s is limiting requests, and asks for a pause of %s; if that lasts, raise poll.scheduler and poll.accounting",
		c.base, textfmt.Duration(max(time.Second, c.pause()))))
}

func (c *Client) send(ctx context.Context, r request, into *reply) error {
	if c.pause() > 0 {
		return c.busy()
	}
	token, err := c.tokens.get(ctx)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, r.method(), c.url(r), bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	req.Header.Set("X-SLURM-USER-NAME", token.user)
	req.Header.Set("X-SLURM-USER-TOKEN", token.text)
	req.Header.Set("Accept", "application/json")
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return c.connectionError(ctx, err)
	}
	defer resp.Body.Close()
	after := resp.Header.Get("Retry-After")
	if resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable && after != "" {
		c.mu.Lock()
		c.notBefore = time.Now().Add(retryAfter(after))
		c.mu.Unlock()
		return c.busy()
	}
	readErr := into.read(limit.NewReader(resp.Body, limit.Reply))
	if readErr != nil && ctx.Err() != nil {
		return c.connectionError(ctx, readErr)
	}
	err = c.checkReply(resp.StatusCode, into, readErr, token)
	if errors.Is(err, errToken) && c.tokens.renew(ctx, token) {
		return cluster.Marked(errRenewed, err.Error())
	}
	return err
}

// retryAfter reads a Retry-After header, which has seconds or a date. It limits the wait, so that one bad reply does not stop all reading.
func retryAfter(header string) time.Duration {
	seconds, _ := strconv.ParseUint(header, 10, 31) // too large a number reads as the largest
	wait := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(header); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, time.Second), 5*time.Minute)
}

func (c *Client) connectionError(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch cause := cmp.Or(errors.Unwrap(err), err); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer in time", c.base)
	case ctx.Err() != nil:
		return ctx.Err()
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted (%w); for a private CA, set slurmrestd.ca_file", c.base, cause)
	default:
		return fmt.Errorf("cannot reach %s (%w); check that slurmrestd is up and that slurmrestd.url is right", c.base, cause)
	}
}
