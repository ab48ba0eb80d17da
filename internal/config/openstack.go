package config

import "gpuctl/sources"

// OpenStack holds the settings under that key.
type OpenStack struct {
	Cloud         string             `yaml:"cloud"`
	CloudsFile    string             `yaml:"clouds_file"`
	GPUClasses    []string           `yaml:"gpu_classes"`
	GPUAliases    []string           `yaml:"gpu_aliases"`
	HostGPUs      map[string]float64 `yaml:"host_gpus"`
	BareMetalGPUs map[string]float64 `yaml:"bare_metal_gpus"`
}

func (o *OpenStack) source() sources.OpenStack {
	return sources.OpenStack{
		Cloud: o.Cloud, CloudsFile: expandHome(o.CloudsFile),
		GPUClasses: o.GPUClasses, GPUAliases: o.GPUAliases, HostGPUs: o.HostGPUs, BareMetalGPUs: o.BareMetalGPUs,
	}
}
