package kubernetes

import (
	"context"
	"time"
)

func (c *Client) SetWatchTerm(d time.Duration) { c.watchTerm = d }

func (c *Client) ListPods(ctx context.Context) error {
	_, err := listAll[struct{}](ctx, c, core("pods"), selection{})
	return err
}
