package slurm

import (
	"context"
	"errors"

	"gpuctl/internal/cluster"
)

// Absent reports whether there is surely no Slurm: no commands, or none that are configured. One that does not answer is there.
func (c *Client) Absent(ctx context.Context) bool {
	results, err := c.run(ctx, showConfig)
	if err == nil {
		_, err = output(results, showConfig)
	}
	return errors.Is(err, cluster.ErrAbsent)
}
