package config

import "gpuctl/sources"

// Kubernetes holds the settings under that key.
type Kubernetes struct {
	Config     string   `yaml:"config"`
	Context    string   `yaml:"context"`
	Namespaces []string `yaml:"namespaces"`
}

func (k *Kubernetes) source() sources.Kubernetes {
	return sources.Kubernetes{Config: expandHome(k.Config), Context: k.Context, Namespaces: k.Namespaces}
}
