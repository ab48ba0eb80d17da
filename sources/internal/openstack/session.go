package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"gpuctl/cluster"
	"gpuctl/formats/limit"
)

// A session is one token with its user, roles and catalog. It is immutable.
type session struct {
	credentials
	identity
	client *gophercloud.ProviderClient
}

type identity struct {
	User, Project named
	Roles         []named
	Catalog       []tokens.CatalogEntry
}

type named struct {
	ID, Name string
	DomainID string `json:"domain_id"`
}

func (s *session) admin() bool {
	return slices.ContainsFunc(s.Roles, func(role named) bool { return strings.EqualFold(role.Name, "admin") })
}

// endpoint returns a service's URL. Its error matches [cluster.ErrAbsent] if the cloud has none.
func (s *session) endpoint(of service) (string, error) {
	for _, kind := range of.types {
		for _, entry := range s.Catalog {
			for _, e := range entry.Endpoints {
				inRegion := s.endpointOpts.Region == "" || e.Region == s.endpointOpts.Region || e.RegionID == s.endpointOpts.Region
				if entry.Type == kind && inRegion && e.Interface == string(s.endpointOpts.Availability) {
					return strings.TrimSuffix(strings.TrimSuffix(e.URL, "/"), of.prefix) + of.prefix, nil
				}
			}
		}
	}
	return "", cluster.Absent(fmt.Sprintf("the cloud has no %s: its catalog lists no %s", of.name, s.wantedEndpoint()))
}

func (s *session) wantedEndpoint() string {
	return strings.TrimSuffix(string(s.endpointOpts.Availability)+" endpoint in the region "+s.endpointOpts.Region, " in the region ")
}

// chooseRegion fails if there are several regions and none is configured. It does not guess, because a drain could go to the wrong one.
func (s *session) chooseRegion() error {
	var regions []string
	for _, entry := range s.Catalog {
		for _, e := range entry.Endpoints {
			if slices.Contains(nova.types, entry.Type) || slices.Contains(ironic.types, entry.Type) {
				regions = append(regions, e.Region)
			}
		}
	}
	slices.Sort(regions)
	regions = slices.Compact(regions)
	switch {
	case s.endpointOpts.Region != "" || len(regions) == 0:
	case len(regions) == 1:
		s.endpointOpts.Region = regions[0]
	default:
		return fmt.Errorf("the cloud has the regions %s; choose one with region_name in clouds.yaml", strings.Join(regions, ", "))
	}
	return nil
}

// An authenticator logs in to Keystone, for one caller at a time.
type authenticator struct {
	name, file    string
	typedPassword string // the password, if the user typed it

	lock    chan struct{} // guards the fields below; a channel, so that waiting for it can time out
	current *session
	refused gophercloud.AuthOptions
	refusal error
}

func newAuthenticator(opts Options) (*authenticator, error) {
	k := &authenticator{name: opts.Name, file: opts.File, lock: make(chan struct{}, 1)}
	c, err := readCredentials(k.name, k.file)
	if err == nil && !c.hasSecret() && c.auth.Username != "" && opts.Ask != nil {
		k.typedPassword, err = opts.Ask(fmt.Sprintf("Password of %s on %s: ", c.auth.Username, k.name), false)
	}
	if err == nil && !c.hasSecret() && k.typedPassword == "" {
		err = fmt.Errorf("the cloud %q has no password, token or application credential in clouds.yaml or secure.yaml", k.name)
	}
	return k, err
}

// session returns the current session, or logs in again if the current one is expired. It reads the files at each login, so
// credentials can be renewed while gpuctl runs. It does not retry credentials that Keystone has refused, because that can lock
// an account.
func (a *authenticator) session(ctx context.Context, expired *session) (*session, error) {
	select {
	case a.lock <- struct{}{}:
		defer func() { <-a.lock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for Keystone: %w", ctx.Err())
	}
	if a.current != nil && a.current != expired {
		return a.current, nil
	}
	c, err := readCredentials(a.name, a.file)
	if err != nil {
		return nil, err
	}
	if !c.hasSecret() {
		c.auth.Password = a.typedPassword
	}
	if reflect.DeepEqual(c.auth, a.refused) {
		return nil, a.refusal
	}
	s, err := login(ctx, c)
	if hasStatus(err, http.StatusUnauthorized) || c.auth.TokenID != "" && hasStatus(err, http.StatusNotFound) {
		a.refused = c.auth
		a.refusal = fmt.Errorf("the credentials of the cloud %q are wrong or have expired, or give no role in its project: "+
			"Keystone refused them, and gpuctl will not try again until they change in clouds.yaml or secure.yaml", a.name)
		err = a.refusal
	}
	a.current = s
	return s, err
}

func login(ctx context.Context, c credentials) (*session, error) {
	client, err := openstack.NewClient(c.auth.IdentityEndpoint)
	if err != nil {
		return nil, errors.New("auth_url in clouds.yaml is not a URL")
	}
	client.UserAgent.Prepend("gpuctl")
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: c.tls, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: maxConcurrentRequests,
	}
	client.HTTPClient = http.Client{
		Transport: limit.Transport(transport, limit.Reply),
		// Following a redirect would send the password to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	s := &session{credentials: c, client: client}
	if auth := c.auth; auth.Scope != nil {
		c.auth.Scope = new(*auth.Scope) // gophercloud writes to it
	}
	if err := openstack.AuthenticateV3(ctx, client, &c.auth, gophercloud.EndpointOpts{}); err != nil {
		return nil, s.explain(keystone, "a login", err)
	}
	if token, ok := client.GetAuthResult().(interface{ ExtractInto(any) error }); !ok || token.ExtractInto(&s.identity) != nil || len(s.Catalog) == 0 {
		return nil, errors.New("the token from Keystone has no catalog of services; name a project in clouds.yaml")
	}
	if err := s.chooseRegion(); err != nil {
		return nil, err
	}
	return s, nil
}
