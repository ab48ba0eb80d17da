package connect

import (
	"context"

	"gpuctl/cluster"
)

// Claim records that the user is working on a node or a finding, or that nobody is. It returns a sentence that says what was done.
func (cn *Connector) Claim(ctx context.Context, req cluster.ClaimRequest) (string, error) {
	c, err := cn.openForNote(ctx, ForFindings...)
	if err != nil {
		return "", err
	}
	defer c.Close()
	return c.executor.Claim(req)
}

// AddNote writes a note on a node.
func (cn *Connector) AddNote(ctx context.Context, node, text string) error {
	c, err := cn.openForNote(ctx, cluster.TelemetryRole)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.executor.AddNote(node, text)
}

// openForNote opens the cluster and reads it once, for a change to the journal alone. The caller must close the connection.
func (cn *Connector) openForNote(ctx context.Context, roles ...cluster.Role) (*Connection, error) {
	if cn.Replay != "" {
		return nil, ErrReplay
	}
	c, err := cn.Open(ctx, ForReport(DefaultWindow()))
	if err != nil {
		return nil, err
	}
	if err := cn.Console.checkSources(c.View.Once(ctx, roles...).Snapshot, SchedulerOrTelemetry); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}
