package prometheus

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	"github.com/prometheus/common/config"

	"gpuctl/formats/endpoint"
	"gpuctl/formats/limit"
)

// Access holds the credentials that a server may require. Files are read again when they change,
// so a token or a certificate can be renewed while gpuctl runs.
type Access struct {
	BearerTokenFile        string
	Username, PasswordFile string
	CAFile                 string
	CertFile, KeyFile      string
	Headers                map[string]string // such as X-Scope-OrgID
}

// secrets lists the credentials, and the parts of them, that a server could repeat in a reply.
func (a Access) secrets() []string {
	read := func(file string) string {
		text, _ := os.ReadFile(file) // a file that cannot be read is not sent either
		return strings.TrimSpace(string(text))
	}
	secrets := []string{read(a.BearerTokenFile)}
	if a.Username != "" {
		secrets = append(secrets, endpoint.LoginSecrets(a.Username, read(a.PasswordFile))...)
	}
	for _, value := range a.Headers {
		// A reply may quote one word of a value, such as the key in "Token KEY" or "session=KEY; theme=dark".
		words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ;,=", r) })
		secrets = append(append(secrets, value), words...)
	}
	return secrets
}

// address returns the server's URL. That URL can redact every credential that is sent to the server.
func (o Options) address() (endpoint.URL, error) {
	address, err := endpoint.Parse(o.URL)
	return address.Hiding(o.secrets), err
}

// newHTTPClient returns a client that follows no redirects. A redirect would turn a query into a request for a login page.
func newHTTPClient(address endpoint.URL, a Access, dial func(context.Context, string, string) (net.Conn, error)) (*http.Client, error) {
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
		return nil, errors.New("prometheus.cert_file and prometheus.key_file must be set together")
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
	client.Transport = limit.Transport(gzipTransport{address.Transport(client.Transport)}, limit.Reply)
	return client, nil
}

// redactingClient removes credentials from the parts of a reply that error messages quote.
// It does not change series or label values, because a tenant's name may also be part of a node's name.
type redactingClient struct {
	api.Client
	address endpoint.URL
}

var successStatus = regexp.MustCompile(`"status"\s*:\s*"success"`)

func (c redactingClient) Do(ctx context.Context, req *http.Request) (*http.Response, []byte, error) {
	resp, body, err := c.Client.Do(ctx, req)
	if err != nil {
		return resp, nil, err
	}
	// These keys cannot match inside a JSON string, where quotes are escaped.
	if resp.StatusCode != http.StatusOK || !successStatus.Match(body) {
		return resp, []byte(c.address.Hide(string(body))), nil
	}
	const key = `"warnings":`
	if before, after, found := bytes.Cut(body, []byte(key)); found {
		var warnings json.RawMessage
		if decoder := json.NewDecoder(bytes.NewReader(after)); decoder.Decode(&warnings) == nil {
			body = slices.Concat(before, []byte(key+c.address.Hide(string(warnings))), after[decoder.InputOffset():])
		}
	}
	return resp, body, nil
}

// gzipTransport asks for compressed replies. The transport of Prometheus's client library does not.
type gzipTransport struct{ http.RoundTripper }

func (g gzipTransport) RoundTrip(req *http.Request) (*http.Response, error) {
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

func (g gzipTransport) CloseIdleConnections() {
	(&http.Client{Transport: g.RoundTripper}).CloseIdleConnections()
}
