package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

var (
	errNoPermission = errors.New("you do not have permission to change nodes: Slurm allows root, its SlurmUser and AdminLevel=Administrator " +
		"(Operator is not enough); with sudo rights for scontrol, set drain.sudo")
	errNoRebootProgram = errors.New("this Slurm cannot reboot nodes; set RebootProgram in slurm.conf")
)

func sudoError(stderr string) error {
	return fmt.Errorf("sudo refused (%s); drain.sudo needs a NOPASSWD rule for this command", cmp.Or(shell.Summary(stderr), "no rule allows it"))
}

// May implements the Drainer contract.
func (c *Client) May(ctx context.Context, action cluster.Action) error {
	if err := c.Find(ctx); err != nil {
		return err
	}
	commands := []command{showConfig, whoAmI, showRights}
	examples := strings.Join(Commands([]cluster.Change{{Node: "n", Action: action, Reason: "r"}}, c.scontrol()...), " && ")
	if c.opts.Sudo {
		commands = append(commands, command{"sudo", strings.ReplaceAll(examples, "sudo -n", "sudo -n -l")}) // sudo -l checks the right and runs nothing
	}
	results, err := c.run(ctx, commands...)
	if err != nil {
		return err
	}
	config, err := readConfig(results)
	values, user := configValues(config), strings.TrimSpace(results.Get(whoAmI.name).Stdout)
	switch {
	case err != nil:
		return err
	case action == cluster.Reboot && text(values["RebootProgram"]) == "":
		return errNoRebootProgram
	case c.opts.Sudo && results.Get("sudo").Err != nil:
		return sudoError(results.Get("sudo").Stderr)
	case c.opts.Sudo, ownsSlurm(values, user), strings.Contains(results.Get(showRights.name).Stdout, "AdminLevel=Admin"):
		return nil
	default:
		return errNoPermission
	}
}
