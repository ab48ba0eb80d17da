package connect

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/internal/action"
)

// A repairTracker is an executor that remembers the repairs that it has begun, so that a cockpit can say which it leaves unfinished.
type repairTracker struct {
	*action.Executor

	running sync.RWMutex // Finish holds it for reading.
	mu      sync.Mutex
	nodes   map[string]bool
}

func (t *repairTracker) Execute(ctx context.Context, plan cluster.Plan) ([]cluster.Result, error) {
	t.mu.Lock()
	for _, r := range plan.Repairs {
		t.nodes[r.Node] = true
	}
	t.mu.Unlock()
	return t.Executor.Execute(ctx, plan)
}

func (t *repairTracker) Finish(ctx context.Context, plan cluster.Plan, report func(*cluster.RepairStatus)) ([]*cluster.RepairStatus, error) {
	t.running.RLock()
	defer t.running.RUnlock()
	return t.Executor.Finish(ctx, plan, report)
}

// wait blocks until no repair is running, and returns the nodes of all that were begun. Their contexts must have ended.
func (t *repairTracker) wait() []string {
	t.running.Lock()
	defer t.running.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.nodes))
}

// reportPausedRepairs waits for a cockpit's repairs to stop, and prints how to resume those that are not over.
func (c *Connection) reportPausedRepairs() {
	if c.repairs == nil {
		return
	}
	nodes := c.repairs.wait()
	if len(nodes) == 0 {
		return
	}
	s := c.View.Latest().Snapshot
	current := s.Repairs()
	paused := slices.DeleteFunc(nodes, func(node string) bool { return current[node] == nil || current[node].Over() })
	switch list := hostlist.Fold(paused); {
	case len(paused) == 0:
	case c.Sources.Mode == cluster.Demo:
		c.console.Notef("the repair of %s ends with the simulation; on a real cluster, `gpuctl repair` would resume it", list)
	default:
		c.console.Notef("on %s, the repair of %s is paused, and no job will start there; to resume it, run %s", s.Site.Name, list, c.resumeCommand(list))
	}
}

// resumeCommand says how to resume the repair of nodes on this cluster. It gives no address, because one may hold a secret.
func (c *Connection) resumeCommand(nodes string) string {
	command := "gpuctl repair " + nodes
	if c.Config.Cluster != "" {
		command += " --cluster " + c.Config.Cluster
	}
	var same []string
	for _, name := range append(AddressFlags(), "ssh-config", "config", "cluster") {
		if c.flags.OnCommandLine(name) != "" && (name != "cluster" || c.Config.Cluster == "") {
			same = append(same, "--"+name)
		}
	}
	if same == nil {
		return "`" + command + "`"
	}
	return "`" + command + "` with the same " + strings.Join(same, " and ")
}
