package config

import "gpuctl/sources"

// SlurmREST holds the settings under slurmrestd.
type SlurmREST struct {
	URL          string `yaml:"url" secret:"url" doc:"The URL of slurmrestd. Setting it turns this source on." example:"https://slurm.example.org:6820"`
	Version      string `yaml:"version" doc:"The API version. By default gpuctl negotiates it." example:"v0.0.42"`
	User         string `yaml:"user" doc:"The user to act as. The default is the token's user." example:"ana"`
	TokenEnv     string `yaml:"token_env" doc:"The environment variable that holds the token. The default is SLURM_JWT." example:"ATLAS_JWT"`
	TokenFile    string `yaml:"token_file" doc:"A file that holds the token." example:"~/.config/gpuctl/slurm.jwt"`
	TokenCommand string `yaml:"token_command" secret:"all" doc:"A shell command that prints the token." example:"ssh login scontrol token"`
	CAFile       string `yaml:"ca_file" doc:"The certificate of a private CA, as PEM." example:"/etc/gpuctl/ca.pem"`
}

func (s *SlurmREST) source() sources.SlurmREST {
	return sources.SlurmREST{
		URL: s.URL, Version: s.Version, User: s.User, CAFile: expandHome(s.CAFile),
		TokenEnv: s.TokenEnv, TokenFile: expandHome(s.TokenFile), TokenCommand: s.TokenCommand,
	}
}
