package config

import "gpuctl/sources"

// SlurmREST holds the settings under slurmrestd.
type SlurmREST struct {
	URL string `yaml:"url"`
}

func (s *SlurmREST) source() sources.SlurmREST {
	return sources.SlurmREST{URL: s.URL}
}
