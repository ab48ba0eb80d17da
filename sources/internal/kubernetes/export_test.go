package kubernetes

import "time"

func (c *Client) SetWatchTerm(d time.Duration) { c.watchTerm = d }
