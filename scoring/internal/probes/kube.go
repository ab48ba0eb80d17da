package probes

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

var (
	kubeGroups     = kubeGet("kube-groups", "/apis", "groups.name")
	kubeDaemonSets = kubeList("kube-daemonsets", "/apis/apps/v1/daemonsets", "metadata.name", "status.desiredNumberScheduled", "status.numberReady")
	kubeNodes      = kubeList("kube-nodes", "/api/v1/nodes", "metadata.name", "status.allocatable", "status.conditions.type",
		"status.conditions.lastHeartbeatTime",
		"metadata.labels."+fakeNodeLabel, "metadata.labels."+tenantLabel)
)

// kubeGet returns a probe for only the given fields. Answers are cached and recorded, and a whole object may contain a password.
func kubeGet(name, path string, fields ...string) cluster.Probe {
	return cluster.Probe{Name: name, On: cluster.OnKubernetes, Command: "get " + path + " " + strings.Join(fields, " ")}
}

func kubeList(name, path string, fields ...string) cluster.Probe {
	return kubeGet(name, path, "items."+strings.Join(fields, " items."))
}

// An object holds all the fields that the probes read from Kubernetes objects.
type object struct {
	Metadata struct {
		Name, Namespace     string
		CreationTimestamp   time.Time
		Labels, Annotations map[string]string
	}
	Spec struct {
		Type, NodeName, RuntimeClassName string
		AccessModes                      []string
	}
	Status struct {
		Phase                               string
		DesiredNumberScheduled, NumberReady int
		Allocatable                         map[string]string
		Conditions                          []struct {
			Type              string
			LastHeartbeatTime time.Time
		}
		LoadBalancer struct{ Ingress []struct{} }
	}
}

// A kubeReply is a list of objects, a discovery document or an access review.
type kubeReply struct {
	reply
	Items             []object
	Groups, Resources []struct{ Name string }

	Allowed   bool
	Namespace string
}

// onKubernetes applies a check to a probe's answer. A resource that the server does not have gives an empty list.
func (s *site) onKubernetes(p cluster.Probe, check func(kubeReply) judge.Outcome) judge.Outcome {
	const ok, notFound = 200, 404
	a, r := s.answer(nil, p)
	k := kubeReply{reply: r}
	switch {
	case r.problem != "":
		return r.unknown("%s", r.problem)
	case a.Code != notFound && (a.Code != ok || json.Unmarshal([]byte(a.Out), &k) != nil):
		return r.unknown("probe %s: its answer cannot be read", p.Name)
	default:
		return check(k)
	}
}

// served returns the first of the named groups or resources that the server has, or "".
func (k kubeReply) served(names ...string) string {
	for _, s := range slices.Concat(k.Groups, k.Resources) {
		if slices.Contains(names, s.Name) {
			return s.Name
		}
	}
	return ""
}

// onKubeNodes applies a check to the Node object of each machine, as [judge.EveryNode] does.
func (s *site) onKubeNodes(passed string, check func(*object, reply) judge.Outcome) judge.Outcome {
	return s.onKubernetes(kubeNodes, func(k kubeReply) judge.Outcome {
		byName := map[string]*object{}
		for i := range k.Items {
			byName[k.Items[i].Metadata.Name] = &k.Items[i]
		}
		return judge.EveryNode(s.Fleet, passed, func(n *fleet.Node) judge.Outcome {
			switch o := byName[machineOf(n)]; {
			case o == nil:
				return k.unknown("it was not found among Kubernetes's nodes")
			case o.Metadata.Labels[fakeNodeLabel] != "":
				return k.unknown("it is a vCluster's placeholder for a node")
			default:
				return check(o, k.reply)
			}
		})
	})
}

func machineOf(n *fleet.Node) string { return cmp.Or(n.RunsOn, n.Name) }
