// Package kubernetes reads GPU nodes and workloads from a Kubernetes API server, cordons nodes and evicts pods.
//
// It decodes replies into small structs of its own: client-go's typed clients would double the size of the binary.
package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"gpuctl/formats/limit"
)

// userAgent is also the field manager name under which the server records gpuctl's changes.
const userAgent = "gpuctl"

// A Client calls one API server. It is safe for concurrent use.
type Client struct {
	Context   string // the context's name in the kubeconfig, which is used as the cluster's name
	Namespace string // the context's default namespace

	file          string
	watchDuration time.Duration
	session       atomic.Pointer[session]
}

// A session is a REST client with the credentials that were loaded when it was created.
type session struct {
	*rest.RESTClient
	config *rest.Config
}

// silenceKlog stops client-go from logging over the cockpit. Its logger is global, and must not be set while another client runs.
var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(klog.Logger{}) })

// Open reads a kubeconfig, and makes no request. An empty file or context means the one that kubectl would use.
func Open(file, contextName string) (*Client, error) {
	silenceKlog()
	loaded, err := loadContext(file, contextName)
	if err != nil {
		return nil, err
	}
	c := &Client{Context: loaded.name, Namespace: loaded.namespace, file: file, watchDuration: watchDuration}
	return c, c.connect(loaded.config)
}

func (c *Client) connect(config *rest.Config) error {
	config = dynamic.ConfigFor(config)
	config.UserAgent = userAgent
	config.WarningHandler = rest.NoWarnings{}
	config.QPS, config.Burst = 50, 100
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return dateTransport{limit.Transport(next, limit.Reply)}
	})
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return fmt.Errorf("the context %s: %s", c.Context, withoutPasswords(err.Error()))
	}
	c.session.Store(&session{client, config})
	return nil
}

// reloadCredentials loads a new token or certificate from the kubeconfig, and reports whether there was one. It never switches
// to another server, even if the file now names one.
func (c *Client) reloadCredentials(refused *session) bool {
	loaded, err := loadContext(c.file, c.Context)
	if err != nil || loaded.config.Host != refused.config.Host {
		return false
	}
	same := loaded.config.BearerToken == refused.config.BearerToken && string(loaded.config.CertData) == string(refused.config.CertData)
	return !same && c.connect(loaded.config) == nil
}

// A call is one request.
type call struct {
	method, path string
	query        url.Values
	body         any
	what         string // describes the request in errors, as in "may not list pods"
}

// open returns the body of the reply. A read is retried a few times if the server asks for that. A change is sent again only
// if its credentials were refused.
func (c *Client) open(ctx context.Context, call call) (io.ReadCloser, error) {
	s := c.session.Load()
	body, err := s.send(ctx, call)
	// client-go runs an exec plugin again after a 401, so it may now have a new token.
	if statusOf(err) == http.StatusUnauthorized && (c.reloadCredentials(s) || s.config.ExecProvider != nil) {
		s = c.session.Load()
		body, err = s.send(ctx, call)
	}
	return body, c.explain(err, call.what)
}

func (c *Client) do(ctx context.Context, call call, into any) error {
	body, err := c.open(ctx, call)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(cmp.Or(into, any(new(struct{})))); err != nil {
		return c.explain(cmp.Or(ctx.Err(), error(malformedError{err})), call.what)
	}
	return nil
}

// patch applies a JSON merge patch (RFC 7386) to one object. A nil value removes a field.
func (c *Client) patch(ctx context.Context, r Resource, namespace, name string, patch any) error {
	return c.do(ctx, call{method: http.MethodPatch, path: r.path(namespace, name), body: patch, what: "patch " + r.Name + " " + name}, nil)
}

// address identifies the API server, without any secret that its URL may hold.
func (c *Client) address() string {
	sum := sha256.Sum256([]byte(c.session.Load().config.Host))
	return hex.EncodeToString(sum[:])
}
