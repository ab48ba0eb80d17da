package slurm

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// pingSeconds is how long slurmctld may take to answer a ping. A ping waits for none of its locks, so the size of the cluster does not matter.
const pingSeconds = 4

// Ping returns an error if no slurmctld answers. It may be called while Poll runs.
// A poll takes a minute to find that out, because each of its commands keeps trying for Slurm's MessageTimeout.
func (c *Controller) Ping(ctx context.Context) error {
	found, err := c.client.find(ctx)
	if err != nil {
		return nil //nolint:nilerr // this says nothing about slurmctld, and the poll reports it
	}
	ping := command{"ping", fmt.Sprintf("timeout %d %s", pingSeconds, found.forCluster("scontrol ping"))}
	results, _ := c.client.runIn(ctx, found, runOptions{}, ping) // a command that did not run has no output
	// The reply has a line for the primary and for each backup. Its exit status differs between releases.
	switch reply := results.Get(ping.name); {
	case strings.Contains(reply.Stdout, " is UP"):
		return nil
	case strings.Contains(reply.Stdout, " is DOWN"):
		return errors.New("slurmctld does not answer; check it with `scontrol ping`")
	case reply.TimedOut():
		return fmt.Errorf("slurmctld does not answer within %d seconds; check it with `scontrol ping`", pingSeconds)
	default:
		return nil
	}
}
