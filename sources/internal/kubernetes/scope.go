package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	surveyEvery = 5 * time.Minute
	// mostNamespaces bounds how many are tried for an account that may not list every pod.
	mostNamespaces = 100
)

// A scope is what one account may list, of what the server has.
type scope struct {
	at       time.Time
	user     string
	operator bool
	nodes    bool
	chosen   bool // the config names the namespaces, whatever else the account may see

	pods, jobs, workloads, claims, slices reach

	slicesHidden, claimsHidden bool
	unread                     []string // what the server has only in versions that gpuctl does not know
}

// A reach is where a resource may be listed.
type reach struct {
	Resource
	namespaces []string // an empty name stands for all
}

func (r reach) all() bool { return slices.Contains(r.namespaces, "") }

func (s *scope) everyPod() bool { return s.pods.all() }

// A surveyor asks until its first error.
type surveyor struct {
	*Client
	err error
}

func (s *surveyor) can(ctx context.Context, verb string, r Resource, namespace string) (allowed bool) {
	if s.err == nil {
		allowed, s.err = s.may(ctx, verb, r, namespace)
	}
	return allowed
}

func (s *surveyor) reach(ctx context.Context, r Resource, namespaces []string) reach {
	return reach{r, slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return r.Version == "" || !s.can(ctx, "list", r, namespace) })}
}

// version returns the first of the known versions of a group that the server has; empty if it has none of them.
func (s *surveyor) version(ctx context.Context, into *scope, group string, known ...string) string {
	var served struct{ Versions []struct{ Version string } }
	if err := s.do(ctx, call{method: http.MethodGet, path: "/apis/" + group, what: "describe " + group}, &served); err != nil {
		if s.err == nil && !unavailable(err) {
			s.err = err
		}
		return ""
	}
	for _, version := range known {
		if slices.Contains(served.Versions, struct{ Version string }{version}) {
			return version
		}
	}
	if len(served.Versions) > 0 {
		into.unread = append(into.unread, group+"/"+served.Versions[0].Version)
	}
	return ""
}

// survey keeps to the namespaces given, if there are any.
func survey(ctx context.Context, c *Client, namespaces []string, now time.Time) (*scope, error) {
	for _, name := range namespaces {
		if validation.IsDNS1123Label(name) != nil {
			return nil, fmt.Errorf("kubernetes.namespaces: %q is not the name of a namespace", name)
		}
	}
	s, ask, everywhere := &scope{at: now, chosen: len(namespaces) > 0}, surveyor{Client: c}, []string{""}
	s.user, ask.err = c.user(ctx)
	s.nodes = ask.can(ctx, "list", core("nodes"), "")
	if s.chosen {
		s.pods = reach{core("pods"), slices.Compact(slices.Sorted(slices.Values(namespaces)))} // a refusal is then an error
	} else if s.pods = ask.reach(ctx, core("pods"), everywhere); !s.everyPod() {
		s.pods = ask.reach(ctx, core("pods"), ask.candidates(ctx))
	}
	s.operator = s.everyPod() && ask.can(ctx, "patch", core("nodes"), "")
	kueue := ask.version(ctx, s, "kueue.x-k8s.io", "v1beta2", "v1beta1")
	dra := ask.version(ctx, s, "resource.k8s.io", "v1", "v1beta2", "v1beta1")
	s.jobs = ask.reach(ctx, Resource{"batch", "v1", "jobs"}, s.pods.namespaces)
	s.workloads = ask.reach(ctx, Resource{"kueue.x-k8s.io", kueue, "workloads"}, s.pods.namespaces)
	s.claims = ask.reach(ctx, Resource{"resource.k8s.io", dra, "resourceclaims"}, s.pods.namespaces)
	s.slices = ask.reach(ctx, Resource{"resource.k8s.io", dra, "resourceslices"}, everywhere)
	s.slicesHidden, s.claimsHidden = dra != "" && !s.slices.all(), s.lacks(s.claims)
	return s, ask.err
}

// candidates returns the namespaces in which a confined account may have rights, which the API cannot be asked for.
func (s *surveyor) candidates(ctx context.Context) []string {
	names := []string{s.Namespace}
	if s.can(ctx, "list", core("namespaces"), "") {
		var all []header
		all, s.err = listAll[header](ctx, s.Client, core("namespaces"), selection{})
		for _, n := range all[:min(len(all), mostNamespaces)] {
			names = append(names, n.Metadata.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// lacks reports whether the server has a resource that is hidden somewhere that pods are not.
func (s *scope) lacks(r reach) bool {
	return r.Version != "" && len(r.namespaces) < len(s.pods.namespaces)
}

// hidden says what the account cannot see. Claims matter only if some pod makes one.
func (s *scope) hidden(claimed bool) string {
	var parts []string
	add := func(hidden bool, what string) {
		if hidden {
			parts = append(parts, what)
		}
	}
	outside := "pods outside " + strings.Join(s.pods.namespaces, ", ")
	add(!s.nodes, "the nodes")
	add(len(s.pods.namespaces) == 0, "any pod")
	add(len(s.pods.namespaces) > 0 && !s.everyPod() && !s.chosen, outside)
	add(s.lacks(s.jobs), "Jobs that have no pods yet")
	add(s.lacks(s.workloads), "what waits in Kueue")
	add(claimed && (s.slicesHidden || s.claimsHidden), "GPUs that are claimed through DRA")
	var text string
	if s.chosen {
		text = "kubernetes.namespaces in the config leaves out the " + outside + ". "
	}
	if parts == nil {
		return strings.TrimSpace(text)
	}
	text += fmt.Sprintf("This account does not see %s. The cluster's administrator can let it list them", strings.Join(parts, "; nor "))
	if !s.everyPod() && !s.chosen {
		return text + ", and kubernetes.namespaces in the config names the namespaces to read."
	}
	return text + "."
}
