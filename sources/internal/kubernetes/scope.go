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
	scopeTTL = 5 * time.Minute
	// maxNamespaces limits how many namespaces are tried for an account that may not list pods in all of them.
	maxNamespaces = 100
)

// A scope says which of the server's resources one account may list.
type scope struct {
	at       time.Time
	user     string
	operator bool
	nodes    bool
	chosen   bool // the config names the namespaces to read, although the account may see more

	pods, jobs, workloads, claims, slices listAccess

	slicesHidden, claimsHidden bool
	unsupported                []string // the API groups that the server has only in versions that gpuctl does not know
}

// A listAccess says in which namespaces a resource may be listed.
type listAccess struct {
	Resource
	namespaces []string // an empty name stands for all
}

func (a listAccess) all() bool { return slices.Contains(a.namespaces, "") }

func (s *scope) everyPod() bool { return s.pods.all() }

// An accessChecker asks the server about the account's permissions. It stops asking after the first error.
type accessChecker struct {
	*Client
	err error
}

func (a *accessChecker) can(ctx context.Context, verb string, r Resource, namespace string) (allowed bool) {
	if a.err == nil {
		allowed, a.err = a.may(ctx, verb, r, namespace)
	}
	return allowed
}

func (a *accessChecker) listAccess(ctx context.Context, r Resource, namespaces []string) listAccess {
	denied := func(namespace string) bool { return r.Version == "" || !a.can(ctx, "list", r, namespace) }
	return listAccess{r, slices.DeleteFunc(slices.Clone(namespaces), denied)}
}

// version returns the first of the known versions of an API group that the server has, or "" if it has none of them.
func (a *accessChecker) version(ctx context.Context, into *scope, group string, known ...string) string {
	var served struct{ Versions []struct{ Version string } }
	if err := a.do(ctx, call{method: http.MethodGet, path: "/apis/" + group, what: "describe " + group}, &served); err != nil {
		if a.err == nil && !unavailable(err) {
			a.err = err
		}
		return ""
	}
	for _, version := range known {
		if slices.Contains(served.Versions, struct{ Version string }{version}) {
			return version
		}
	}
	if len(served.Versions) > 0 {
		into.unsupported = append(into.unsupported, group+"/"+served.Versions[0].Version)
	}
	return ""
}

// discoverScope finds out what the account may list. If namespaces is not empty, it checks only those.
func discoverScope(ctx context.Context, c *Client, namespaces []string, now time.Time) (*scope, error) {
	for _, name := range namespaces {
		if validation.IsDNS1123Label(name) != nil {
			return nil, fmt.Errorf("kubernetes.namespaces: %q is not the name of a namespace", name)
		}
	}
	s := &scope{at: now, chosen: len(namespaces) > 0}
	ask := accessChecker{Client: c}
	everywhere := []string{""}
	s.user, ask.err = c.user(ctx)
	s.nodes = ask.can(ctx, "list", core("nodes"), "")
	if s.chosen {
		s.pods = listAccess{core("pods"), slices.Compact(slices.Sorted(slices.Values(namespaces)))} // a 403 for one of these is then an error
	} else {
		s.pods = ask.listAccess(ctx, core("pods"), everywhere)
		if !s.everyPod() {
			s.pods = ask.listAccess(ctx, core("pods"), ask.candidates(ctx))
		}
	}
	s.operator = s.everyPod() && ask.can(ctx, "patch", core("nodes"), "")
	kueue := ask.version(ctx, s, "kueue.x-k8s.io", "v1beta2", "v1beta1")
	dra := ask.version(ctx, s, "resource.k8s.io", "v1", "v1beta2", "v1beta1")
	s.jobs = ask.listAccess(ctx, Resource{"batch", "v1", "jobs"}, s.pods.namespaces)
	s.workloads = ask.listAccess(ctx, Resource{"kueue.x-k8s.io", kueue, "workloads"}, s.pods.namespaces)
	s.claims = ask.listAccess(ctx, Resource{"resource.k8s.io", dra, "resourceclaims"}, s.pods.namespaces)
	s.slices = ask.listAccess(ctx, Resource{"resource.k8s.io", dra, "resourceslices"}, everywhere)
	s.slicesHidden = dra != "" && !s.slices.all()
	s.claimsHidden = s.lacks(s.claims)
	return s, ask.err
}

// candidates returns the namespaces in which a restricted account may have permissions. The API cannot list them directly.
func (a *accessChecker) candidates(ctx context.Context) []string {
	names := []string{a.Namespace}
	if a.can(ctx, "list", core("namespaces"), "") {
		var all []header
		all, a.err = listAll[header](ctx, a.Client, core("namespaces"), selection{})
		for _, n := range all[:min(len(all), maxNamespaces)] {
			names = append(names, n.Metadata.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// lacks reports whether the server has a resource that the account cannot list in some namespace where it can list pods.
func (s *scope) lacks(a listAccess) bool {
	return a.Version != "" && len(a.namespaces) < len(s.pods.namespaces)
}

// hidden describes what the account cannot see. It mentions DRA claims only if claimed is set, meaning that some pod has one.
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
	add(s.lacks(s.workloads), "pending Kueue Workloads")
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
