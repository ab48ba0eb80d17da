package kubernetes

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// may reports whether this account may use a verb on a resource, such as "pods/eviction". An empty namespace means all namespaces.
func (c *Client) may(ctx context.Context, verb string, r Resource, namespace string) (bool, error) {
	const what = "review this account's rights"
	name, part, _ := strings.Cut(r.Name, "/")
	attributes := map[string]string{"verb": verb, "group": r.Group, "resource": name, "subresource": part, "namespace": namespace}
	var review struct{ Status struct{ Allowed *bool } }
	err := c.do(ctx, call{
		method: http.MethodPost, path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", what: what,
		body: map[string]any{"spec": map[string]any{"resourceAttributes": attributes}},
	}, &review)
	if err == nil && review.Status.Allowed == nil {
		err = c.explain(malformedError{errors.New("it says neither yes nor no")}, what)
	}
	return err == nil && *review.Status.Allowed, err
}

// user returns this account's name as the server sees it. It returns "" if the server is too old to report that.
func (c *Client) user(ctx context.Context) (string, error) {
	var review struct {
		Status struct{ UserInfo struct{ Username string } }
	}
	err := c.do(ctx, call{
		method: http.MethodPost, path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", what: "say who is calling", body: struct{}{},
	}, &review)
	if unavailable(err) {
		return "", nil
	}
	return review.Status.UserInfo.Username, err
}

// unavailable reports whether err means that a resource does not exist, or that this account may not read it.
func unavailable(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusForbidden
}
