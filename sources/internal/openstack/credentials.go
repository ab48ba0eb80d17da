package openstack

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
)

// credentials holds one cloud's entry in clouds.yaml and secure.yaml.
type credentials struct {
	auth         gophercloud.AuthOptions
	endpointOpts gophercloud.EndpointOpts
	tls          *tls.Config
}

func (c *credentials) secrets() []string {
	return []string{c.auth.Password, c.auth.TokenID, c.auth.ApplicationCredentialSecret}
}

func (c *credentials) hasSecret() bool { return strings.Join(c.secrets(), "") != "" }

var yamlLine = regexp.MustCompile(`line \d+`)

func readCredentials(name, file string) (c credentials, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case runtime.Error: // gophercloud panics if a cloud has no auth section
			err = fmt.Errorf("the cloud %q has no auth section in clouds.yaml", name)
		default:
			panic(r)
		}
	}()
	// gophercloud lets OS_REGION_NAME override the file. That could send a drain to the wrong region, so the file wins here.
	options := []clouds.ParseOption{clouds.WithCloudName(name), clouds.WithRegion("")}
	if file != "" {
		options = append(options, clouds.WithLocations(file))
	}
	c.auth, c.endpointOpts, c.tls, err = clouds.Parse(options...)
	c.endpointOpts.Region = cmp.Or(c.endpointOpts.Region, os.Getenv("OS_REGION_NAME"))
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "yaml:"): // the parser's message quotes the file, and could contain a password
		const message = "clouds.yaml or secure.yaml is not the YAML that OpenStack expects"
		if line := yamlLine.FindString(err.Error()); line != "" {
			return c, errors.New(message + "; see " + line)
		}
		return c, errors.New(message)
	case errors.Is(err, io.EOF):
		return c, errors.New("clouds.yaml or secure.yaml is empty")
	case err != nil:
		return c, fmt.Errorf("read clouds.yaml: %w", err)
	case !strings.HasPrefix(c.auth.IdentityEndpoint, "https://") && !strings.HasPrefix(c.auth.IdentityEndpoint, "http://"):
		return c, fmt.Errorf("the cloud %q needs an auth_url in clouds.yaml, such as https://keystone.example.org:5000/v3", name)
	}
	return c, normalizeDomains(&c.auth)
}

// normalizeDomains removes the settings that OpenStack's own clients ignore but gophercloud refuses. Its errors name missing
// settings by their keys in clouds.yaml.
func normalizeDomains(auth *gophercloud.AuthOptions) error {
	if auth.TokenID != "" && auth.Password == "" {
		auth.Username, auth.UserID, auth.DomainID, auth.DomainName = "", "", "", ""
	}
	if auth.DomainID != "" {
		auth.DomainName = ""
	}
	if scope := auth.Scope; scope != nil && scope.DomainID != "" {
		scope.DomainName = ""
	} else if scope != nil && scope.ProjectName != "" && scope.DomainName == "" && auth.ApplicationCredentialSecret == "" {
		return errors.New("project_name in clouds.yaml also needs project_domain_name, which is often Default")
	}
	if auth.Username != "" && auth.DomainID+auth.DomainName == "" && auth.ApplicationCredentialID == "" && auth.Password != "" {
		return errors.New("username in clouds.yaml also needs user_domain_name, which is often Default")
	}
	return nil
}
