package prometheus

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"gpuctl/internal/limit"
)

// Access is what a server may ask of a client. Files are read again when they
// change, so a token or a certificate can be renewed while gpuctl runs.
type Access struct {
	BearerTokenFile        string
	Username, PasswordFile string
	CAFile                 string
	CertFile, KeyFile      string
	Headers                map[string]string // such as X-Scope-OrgID
}

// newHTTPClient follows no redirect, which would turn a query into a visit to some login page.
func newHTTPClient(a Access, dial func(context.Context, string, string) (net.Conn, error)) (*http.Client, error) {
	for _, file := range [][2]string{
		{"bearer_token_file", a.BearerTokenFile}, {"password_file", a.PasswordFile}, {"ca_file", a.CAFile}, {"cert_file", a.CertFile}, {"key_file", a.KeyFile},
	} {
		if _, err := os.ReadFile(file[1]); file[1] != "" && err != nil {
			return nil, fmt.Errorf("prometheus.%s: %w", file[0], err)
		}
	}
	cfg := config.HTTPClientConfig{
		TLSConfig:   config.TLSConfig{CAFile: a.CAFile, CertFile: a.CertFile, KeyFile: a.KeyFile},
		ProxyConfig: config.ProxyConfig{ProxyFromEnvironment: dial == nil},
		HTTPHeaders: &config.Headers{Headers: map[string]config.Header{}},
	}
	switch {
	case a.BearerTokenFile != "" && a.Username != "":
		return nil, errors.New("set prometheus.bearer_token_file or prometheus.username, not both")
	case a.PasswordFile != "" && a.Username == "":
		return nil, errors.New("prometheus.password_file needs prometheus.username")
	case (a.CertFile == "") != (a.KeyFile == ""):
		return nil, errors.New("prometheus.cert_file and prometheus.key_file go together")
	case a.BearerTokenFile != "":
		cfg.Authorization = &config.Authorization{Type: "Bearer", CredentialsFile: a.BearerTokenFile}
	case a.Username != "":
		cfg.BasicAuth = &config.BasicAuth{Username: a.Username, PasswordFile: a.PasswordFile}
	}
	for name, value := range a.Headers {
		cfg.HTTPHeaders.Headers[name] = config.Header{Secrets: []config.Secret{config.Secret(value)}}
	}
	if err := cfg.HTTPHeaders.Validate(); err != nil {
		return nil, fmt.Errorf("prometheus.headers: %w", err)
	}
	options := []config.HTTPClientOption{config.WithIdleConnTimeout(2 * time.Minute)}
	if dial != nil {
		options = append(options, config.WithDialContextFunc(dial))
	}
	client, err := config.NewClientFromConfig(cfg, "gpuctl", options...)
	if err != nil {
		return nil, fmt.Errorf("the certificates for Prometheus: %w", err)
	}
	client.Transport = limit.Transport(gzipped{client.Transport}, limit.Reply)
	return client, nil
}

// gzipped asks for replies to be compressed, which that library's transport does not.
type gzipped struct{ http.RoundTripper }

func (g gzipped) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Accept-Encoding", "gzip")
	resp, err := g.RoundTripper.RoundTrip(req)
	if err != nil || resp.Header.Get("Content-Encoding") != "gzip" {
		return resp, err
	}
	text, err := gzip.NewReader(resp.Body)
	if err != nil {
		return nil, errors.Join(err, resp.Body.Close())
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{text, resp.Body}
	return resp, nil
}

func (g gzipped) CloseIdleConnections() {
	(&http.Client{Transport: g.RoundTripper}).CloseIdleConnections()
}

// query asks about the server's own present.
func (s *Source) query(ctx context.Context, query string) (model.Vector, error) {
	return s.evaluate(ctx, query, time.Time{})
}

// queryAt is for what takes many queries, and so has a long deadline: it soon gives up on a server that has frozen.
func (s *Source) queryAt(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	return s.evaluate(ctx, query, at)
}

func (s *Source) evaluate(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	value, _, _, err := s.api.Query(ctx, query, at)
	if vector, ok := value.(model.Vector); ok && err == nil {
		return vector, nil
	}
	return nil, s.explain(ctx, err)
}

func (s *Source) explain(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	urlErr, unreached := errors.AsType[*url.Error](err)
	apiErr, answered := errors.AsType[*promapi.Error](err)
	_, tooLarge := errors.AsType[*limit.Error](err)
	switch {
	case tooLarge:
		return fmt.Errorf("the reply of %s was given up: %w; if it holds other clusters too, set prometheus.selector", s.where, err)
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted (%w); for a private CA, set prometheus.ca_file", s.where, urlErr.Err)
	case unreached && strings.Contains(err.Error(), "remote error: tls"):
		return fmt.Errorf("%s refused the TLS handshake (%w); if it wants a client certificate, set prometheus.cert_file and key_file", s.where, urlErr.Err)
	case unreached:
		return fmt.Errorf("cannot reach %s (%w); check that Prometheus is up and that the URL is right", s.where, urlErr.Err)
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not answer in time; check its load", s.where)
	case answered && (strings.HasSuffix(apiErr.Msg, ": 401") || strings.HasSuffix(apiErr.Msg, ": 403")):
		return fmt.Errorf("%s refused the login (%s); check prometheus.bearer_token_file, or username and password_file, and any tenant in prometheus.headers", s.where, apiErr.Msg)
	case answered && (apiErr.Type == promapi.ErrExec || apiErr.Type == promapi.ErrTimeout || apiErr.Type == promapi.ErrBadData):
		return fmt.Errorf("%s could not run a query: %w", s.where, err)
	default:
		return fmt.Errorf("%s does not answer as Prometheus does (%v); check the URL's path and any login it needs", s.where, err) //nolint:errorlint // err may be nil
	}
}
