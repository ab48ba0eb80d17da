package slurm

import (
	"context"
	"regexp"
	"strings"
)

var (
	// showUsers reads slurmctld's own list, which is the one that decides. It has no users without accounting.
	showUsers    = command{"users", "scontrol show assoc_mgr flags=users"}
	operatorLine = regexp.MustCompile(`(?m)^UserName=([^\s(]+)\(\d+\) .*AdminLevel=(?:Operator|Administrator)\s*$`)
)

// Operators returns the names of SlurmUser, and of the users whose AdminLevel is Operator or Administrator.
func (c *Client) Operators(ctx context.Context) ([]string, error) {
	results, err := c.run(ctx, showConfig, showUsers)
	if err != nil {
		return nil, err
	}
	config, err := readConfig(results)
	if err != nil {
		return nil, err
	}
	users, err := output(results, showUsers)
	if err != nil {
		return nil, err
	}
	slurmUser, _, _ := strings.Cut(configValues(config)["SlurmUser"], "(")
	names := []string{slurmUser}
	for _, match := range operatorLine.FindAllStringSubmatch(users, -1) {
		names = append(names, match[1])
	}
	return names, nil
}

// Location returns what decides which cluster the commands go to. It makes no request to Slurm, and returns "" if Slurm is not found.
func (c *Client) Location(ctx context.Context) string {
	found, err := c.find(ctx)
	if err != nil {
		return ""
	}
	return strings.Join([]string{"slurm", found.scontrol, found.conf, found.remote}, "\x00")
}
