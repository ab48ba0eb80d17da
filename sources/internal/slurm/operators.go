package slurm

import (
	"context"
	"strings"
)

// showUsers prints nothing that a user can set. The list of "scontrol show assoc_mgr" has each user's default wckey, in which a user could forge a level.
var showUsers = command{"users", "sacctmgr -n -P show user format=User,AdminLevel"}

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
	values := configValues(config)
	slurmUser, _, _ := strings.Cut(values["SlurmUser"], "(")
	names := []string{slurmUser}
	if !strings.Contains(values["AccountingStorageType"], "slurmdbd") { // nobody has a level
		return names, nil
	}
	users, err := output(results, showUsers)
	for line := range strings.Lines(users) {
		if name, level, _ := strings.Cut(strings.TrimSpace(line), "|"); level == "Operator" || level == "Administrator" {
			names = append(names, name)
		}
	}
	return names, err
}

// Location returns what decides which cluster the commands go to. It makes no request to Slurm, and returns "" if Slurm is not found.
func (c *Client) Location(ctx context.Context) string {
	found, err := c.find(ctx)
	if err != nil {
		return ""
	}
	return strings.Join([]string{"slurm", found.scontrol, found.conf, found.confServer, found.remote}, "\x00")
}
