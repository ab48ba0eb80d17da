package config

import "gpuctl/sources"

// Kubernetes holds the settings under the key kubernetes.
type Kubernetes struct {
	Config     string   `yaml:"config" flag:"kubeconfig" doc:"The kubeconfig file." example:"~/.kube/config"`
	Context    string   `yaml:"context" flag:"kube-context" doc:"The context in the kubeconfig." example:"prod"`
	Namespaces []string `yaml:"namespaces" doc:"The namespaces whose pods are read. The default is all that you may list." example:"[training, research]"`
}

func (k *Kubernetes) source() sources.Kubernetes {
	return sources.Kubernetes{Config: expandHome(k.Config), Context: k.Context, Namespaces: k.Namespaces}
}
