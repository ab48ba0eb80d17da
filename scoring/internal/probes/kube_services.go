package probes

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/judge"
)

const defaultClass = "storageclass.kubernetes.io/is-default-class"

var (
	mayDeploy      = cluster.Probe{Name: "kube-may-deploy", On: cluster.OnKubernetes, Command: "can-i create deployments.apps"}
	mayKeepSecrets = cluster.Probe{Name: "kube-may-keep-secrets", On: cluster.OnKubernetes, Command: "can-i create secrets"}

	// Any account may read the API's discovery documents, but few may list CustomResourceDefinitions.
	mpiOperator      = kubeGet("kube-mpi-operator", "/apis/kubeflow.org/v2beta1", "resources.name")
	trainingOperator = kubeGet("kube-training-operator", "/apis/kubeflow.org/v1", "resources.name")

	ingressClasses = kubeList("kube-ingress-classes", "/apis/networking.k8s.io/v1/ingressclasses", "metadata.name")
	services       = kubeList("kube-services", "/api/v1/services", "metadata.creationTimestamp", "spec.type", "status.loadBalancer.ingress")
	storageClasses = kubeList("kube-storage-classes", "/apis/storage.k8s.io/v1/storageclasses", "metadata.name", "metadata.annotations."+defaultClass)
	volumeClaims   = kubeList("kube-volume-claims", "/api/v1/persistentvolumeclaims", "spec.accessModes", "status.phase")
)

func kubeServiceRules() []rule {
	return []rule{{
		id: "orchestration.k8s-access", kubernetes: true, probes: []cluster.Probe{mayDeploy, mayKeepSecrets},
		remedy: "Bind each tenant to the role edit in its namespace, and run gpuctl with a tenant's kubeconfig.",
		judge:  (*site).deployable,
	}, {
		id: "orchestration.k8s-batch", kubernetes: true, probes: []cluster.Probe{kubeGroups, mpiOperator, trainingOperator},
		remedy: "Install the MPI Operator or Kubeflow Trainer, and Kueue, Volcano or KAI.",
		judge:  func(s *site) judge.Outcome { return all(s.mpiJobs(), s.onKubernetes(kubeGroups, gangScheduled)) },
	}, {
		id: "orchestration.k8s-exposure", kubernetes: true, probes: []cluster.Probe{ingressClasses, kubeGroups, services},
		remedy: "Install an ingress controller, and a load balancer such as MetalLB.",
		judge: func(s *site) judge.Outcome {
			return all(s.onKubernetes(ingressClasses, s.hasIngress), s.onKubernetes(services, hasLoadBalancer))
		},
	}, {
		id: "storage.shared-volumes", kubernetes: true, probes: []cluster.Probe{storageClasses, volumeClaims},
		remedy: "Mark one StorageClass as the default, and offer one that binds ReadWriteMany claims.",
		judge: func(s *site) judge.Outcome {
			return all(s.onKubernetes(storageClasses, s.hasDefaultClass), s.onKubernetes(volumeClaims, sharesAVolume))
		},
	}}
}

// deployable does not fail an account that may not deploy at all, because that is probably a monitoring account.
func (s *site) deployable() judge.Outcome {
	return s.onKubernetes(mayDeploy, func(deploy kubeReply) judge.Outcome {
		if !deploy.Allowed {
			return deploy.unknown("this account may not create deployments in %s; run gpuctl with a tenant's kubeconfig", deploy.Namespace)
		}
		return s.onKubernetes(mayKeepSecrets, func(k kubeReply) judge.Outcome {
			if !k.Allowed {
				return k.fail("this account may create deployments in %s, but not the secrets in which Helm keeps its releases", k.Namespace)
			}
			return k.pass("this account may create deployments and secrets in %s", k.Namespace)
		})
	})
}

func (s *site) mpiJobs() judge.Outcome {
	return s.onKubernetes(kubeGroups, func(groups kubeReply) judge.Outcome {
		if group := groups.served("trainer.kubeflow.org", "batch.volcano.sh"); group != "" {
			return groups.pass("%s runs MPI jobs", group)
		}
		return s.onKubernetes(mpiOperator, func(own kubeReply) judge.Outcome {
			return s.onKubernetes(trainingOperator, func(older kubeReply) judge.Outcome {
				if cmp.Or(own.served("mpijobs"), older.served("mpijobs")) == "" {
					return groups.fail("the API has no MPIJob, TrainJob or Volcano job")
				}
				return groups.pass("the API has MPIJob")
			})
		})
	})
}

// gangScheduled never returns a fail, because a scheduler such as YuniKorn adds nothing to the API.
func gangScheduled(k kubeReply) judge.Outcome {
	if group := k.served("kueue.x-k8s.io", "scheduling.volcano.sh", "scheduling.run.ai", "scheduling.x-k8s.io"); group != "" {
		return k.pass("%s starts all pods of a job together", group)
	}
	return k.unknown("the API shows no Kueue, Volcano, KAI or coscheduling; another scheduler may do gang scheduling")
}

func (s *site) hasIngress(k kubeReply) judge.Outcome {
	if len(k.Items) > 0 {
		return k.pass("it has the ingress class %s", k.Items[0].Metadata.Name)
	}
	return s.onKubernetes(kubeGroups, func(groups kubeReply) judge.Outcome {
		if groups.served("gateway.networking.k8s.io") != "" {
			return k.unknown("it has no ingress class, though the Gateway API may serve instead")
		}
		return s.failUnlessVCluster(k.reply, "it has no ingress class")
	})
}

func hasLoadBalancer(k kubeReply) judge.Outcome {
	const maxWait = 15 * time.Minute
	waiting := 0
	for i := range k.Items {
		switch service := &k.Items[i]; {
		case service.Spec.Type != "LoadBalancer":
		case len(service.Status.LoadBalancer.Ingress) > 0:
			return k.pass("a LoadBalancer service has an address")
		case k.origin.At.Sub(service.Metadata.CreationTimestamp) > maxWait:
			waiting++
		}
	}
	if waiting > 0 {
		return k.fail("no LoadBalancer service has an address, of %d over %s old", waiting, textfmt.Duration(maxWait))
	}
	return k.unknown("no LoadBalancer service has been given an address, nor has waited long for one")
}

func (s *site) hasDefaultClass(k kubeReply) judge.Outcome {
	for i := range k.Items {
		if class := &k.Items[i].Metadata; class.Annotations[defaultClass] == "true" {
			return k.pass("the default storage class is %s", class.Name)
		}
	}
	return s.failUnlessVCluster(k.reply, "no storage class is the default")
}

func sharesAVolume(k kubeReply) judge.Outcome {
	for i := range k.Items {
		if claim := &k.Items[i]; claim.Status.Phase == "Bound" && slices.Contains(claim.Spec.AccessModes, "ReadWriteMany") {
			return k.pass("a ReadWriteMany claim is bound")
		}
	}
	return k.unknown("no ReadWriteMany claim is bound, so nothing shows whether one can be")
}
