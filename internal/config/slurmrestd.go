package config

import "gpuctl/sources"

// SlurmREST holds the settings under slurmrestd.
type SlurmREST struct {
	URL          string `yaml:"url"`
	Version      string `yaml:"version"`
	User         string `yaml:"user"`
	TokenEnv     string `yaml:"token_env"`
	TokenFile    string `yaml:"token_file"`
	TokenCommand string `yaml:"token_command"`
	CAFile       string `yaml:"ca_file"`
}

func (s *SlurmREST) source() sources.SlurmREST {
	return sources.SlurmREST{
		URL: s.URL, Version: s.Version, User: s.User, CAFile: expandHome(s.CAFile),
		TokenEnv: s.TokenEnv, TokenFile: expandHome(s.TokenFile), TokenCommand: s.TokenCommand,
	}
}
