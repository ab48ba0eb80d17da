package config

import "gpuctl/sources"

// OpenStack holds the settings under the key openstack.
//
//nolint:lll // a struct tag cannot be split across lines
type OpenStack struct {
	Cloud         string             `yaml:"cloud" flag:"os-cloud" doc:"The cloud's name in clouds.yaml." example:"prod"`
	CloudsFile    string             `yaml:"clouds_file" doc:"The clouds.yaml to read, if it is not where OpenStack's clients look." example:"~/clouds.yaml"`
	GPUClasses    []string           `yaml:"gpu_classes" doc:"Extra resource classes in Placement that count GPUs." example:"[CUSTOM_H100]"`
	GPUAliases    []string           `yaml:"gpu_aliases" doc:"The full list of PCI aliases that are GPUs. By default gpuctl recognises them by name." example:"[h100, l40s]"`
	HostGPUs      map[string]float64 `yaml:"host_gpus" doc:"The number of GPUs in each host, by hostlist, if Placement lists none." example:"gpu[01-16]: 8"`
	BareMetalGPUs map[string]float64 `yaml:"bare_metal_gpus" doc:"The number of GPUs in a node, by Ironic's resource class." example:"gpu.h100: 8"`
}

func (o *OpenStack) source() sources.OpenStack {
	return sources.OpenStack{
		Cloud: o.Cloud, CloudsFile: expandHome(o.CloudsFile),
		GPUClasses: o.GPUClasses, GPUAliases: o.GPUAliases, HostGPUs: o.HostGPUs, BareMetalGPUs: o.BareMetalGPUs,
	}
}
