package config

import "gpuctl/sources"

// OpenStack holds the settings under that key.
type OpenStack struct {
	Cloud string `yaml:"cloud"`
}

func (o *OpenStack) source() sources.OpenStack {
	return sources.OpenStack{Cloud: o.Cloud}
}
