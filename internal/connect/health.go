package connect

import (
	"context"
	"sync"
	"time"

	"gpuctl/cluster"
)

// healthFocusLasts is how long a running engine keeps reading a node often after the executor last asked for it.
const healthFocusLasts = 30 * time.Second

// healthReader returns the function with which the executor asks for new readings of nodes.
// A command reads them at once. A running engine is told to read them as often as nodes on screen.
func (c *Connection) healthReader(opts Options) func(context.Context, []string) {
	var mu sync.Mutex
	if !opts.longRunning {
		return func(ctx context.Context, nodes []string) {
			mu.Lock()
			defer mu.Unlock()
			a := c.View.Latest()
			if !a.Snapshot.Inventory.Fresh(c.engine.Now()) {
				a = c.View.Reread(ctx, cluster.SchedulerRole)
			}
			c.View.Focus(withPeers(a, nodes))
			c.View.Reread(ctx, cluster.TelemetryRole)
		}
	}
	return func(_ context.Context, nodes []string) {
		view := c.engine.Subscribe()
		view.Focus(nodes)
		time.AfterFunc(healthFocusLasts, view.Close)
	}
}
