package openstack

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

// A service is one of OpenStack's APIs.
type service struct {
	name     string
	types    []string // its types in the catalog, preferred first
	prefix   string   // the prefix of its paths, which the catalog may omit
	header   string   // the header that selects a microversion
	versions []string // the values of that header, preferred first
}

func (s service) feed() string { return strings.ToLower(s.name) }

// Each microversion is the oldest that has the fields that gpuctl reads. Nova's 2.69 also reports cells that are down.
var (
	keystone  = service{name: "Keystone", types: []string{"identity"}, prefix: "/v3"}
	nova      = service{name: "Nova", types: []string{"compute"}, header: "X-OpenStack-Nova-API-Version", versions: []string{"2.69", "2.53"}}
	placement = service{name: "Placement", types: []string{"placement"}, header: "OpenStack-API-Version", versions: []string{"placement 1.29"}}
	ironic    = service{
		name: "Ironic", types: []string{"baremetal", "bare-metal"}, prefix: "/v1",
		header: "X-OpenStack-Ironic-API-Version", versions: []string{"1.42"},
	}
	cinder = service{name: "Cinder", types: []string{"block-storage", "volumev3"}}
	swift  = service{name: "Swift", types: []string{"object-store"}}
	magnum = service{name: "Magnum", types: []string{"container-infra", "container-infrastructure-management"}, prefix: "/v1"}
)

const (
	maxConcurrentRequests = 4 // to one service
	maxRetries            = 3
	maxWait               = 10 * time.Second // the longest rate-limit pause to wait for within one poll
)

// A request is one call of a service. Its body and its reply may be nil.
type request struct {
	service
	method, path string
	body, reply  any
}

func (c *Cloud) get(ctx context.Context, s service, path string, reply any) error {
	_, err := c.send(ctx, request{service: s, method: http.MethodGet, path: path, reply: reply})
	return err
}

// send retries a request only if the service rejected it. It retries with a new token after a 401, with an older microversion
// after a 406, and after the pause that a 429 or a 503 asks for.
func (c *Cloud) send(ctx context.Context, r request) (http.Header, error) {
	s, err := c.auth.session(ctx, nil)
	renewed := false
	for retries := 0; err == nil; {
		c.mu.Lock()
		version, pause := c.version[r.name], time.Until(c.pausedUntil[r.name])
		c.mu.Unlock()
		if pause > maxWait {
			return nil, fmt.Errorf("%s is limiting requests, and asks for a pause of %v; consider a longer poll.scheduler",
				r.name, pause.Round(time.Second))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done(): // the request below reports the cancellation
		}

		var header http.Header
		header, err = s.send(ctx, r, version)
		switch {
		case err == nil:
			return header, nil
		case hasStatus(err, http.StatusUnauthorized) && !renewed:
			renewed = true
			s, err = c.auth.session(ctx, s)
		case hasStatus(err, http.StatusNotAcceptable) && version+1 < len(r.versions):
			c.mu.Lock()
			c.version[r.name] = version + 1
			err = nil
			c.mu.Unlock()
		case retries < maxRetries &&
			(hasStatus(err, http.StatusTooManyRequests) || hasStatus(err, http.StatusServiceUnavailable) && r.method == http.MethodGet):
			c.mu.Lock()
			c.pausedUntil[r.name] = time.Now().Add(retryAfter(header, retries))
			err = nil
			c.mu.Unlock()
			retries++
		}
	}
	return nil, err
}

func (s *session) send(ctx context.Context, r request, version int) (http.Header, error) {
	base, err := s.endpoint(r.service)
	if err != nil {
		return nil, err
	}
	opts := &gophercloud.RequestOpts{JSONBody: r.body, JSONResponse: r.reply, OkCodes: []int{http.StatusOK}}
	if r.reply == nil {
		opts.OkCodes = append(opts.OkCodes, http.StatusAccepted, http.StatusNoContent)
	}
	if r.header != "" {
		opts.MoreHeaders = map[string]string{r.header: r.versions[version]}
	}
	var header http.Header
	resp, err := s.client.Request(ctx, r.method, base+r.path, opts) //nolint:bodyclose // gophercloud closes it
	if resp != nil {
		header = resp.Header
	}
	path, _, _ := strings.Cut(r.path, "?")
	return header, s.explain(r.service, strings.TrimSpace(r.method+" "+path), err)
}

// retryAfter returns the pause that a reply asks for, or else an exponential backoff.
func retryAfter(header http.Header, retries int) time.Duration {
	const maxPause = time.Hour
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return min(time.Duration(seconds)*time.Second, maxPause)
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(time.Until(at), maxPause)
	}
	return 500 * time.Millisecond << retries
}
