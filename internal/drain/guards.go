package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gpuctl/internal/cluster"
	"gpuctl/sources"
)

func (e *Executor) allowed() error {
	switch {
	case e.opts.ReadOnly:
		return errors.New("gpuctl is read-only here (--read-only, or read_only in the config), so it changes nothing")
	case e.opts.Drainer == nil:
		return errors.New("there is no scheduler to drain nodes with; name one with --ssh, --kubeconfig or --os-cloud")
	default:
		return nil
	}
}

func (e *Executor) vet(changes []cluster.Change) (warnings []string, err error) {
	if vetter, ok := e.opts.Drainer.(sources.Vetter); ok && len(changes) > 0 {
		return vetter.Vet(changes)
	}
	return nil, nil
}

// large counts GPUs as well as nodes, for a cluster whose nodes mostly have none.
func large(changes []cluster.Change, fleet map[string]cluster.Machine) bool {
	var gpus, allGPUs int
	for _, m := range fleet {
		allGPUs += m.GPUsTotal
	}
	for _, c := range changes {
		gpus += fleet[c.Node].GPUsTotal
	}
	return len(changes) > 1 && (10*len(changes) > len(fleet) || 10*gpus > allGPUs)
}

// guard refuses the one drain that does not let jobs finish, and a reboot that the scheduler would ignore.
func guard(action cluster.Action, m cluster.Machine) error {
	switch {
	case action.TakesOut() && m.PoweringUp && m.Busy:
		return fmt.Errorf("%s is powering up for a job, which a drain would kill; wait until it is up", m.Name)
	case action == cluster.Reboot && m.Off:
		return fmt.Errorf("%s is powered off, so there is nothing to reboot", m.Name)
	default:
		return nil
	}
}

// Check returns why a plan may not run as it stands, or nil.
func Check(plan cluster.Plan) error {
	const longestReason = 1000
	switch {
	case plan.Large && !plan.Forced:
		return fmt.Errorf("%d nodes are over a tenth of %s; to %s them anyway, add --force", len(plan.Names()), plan.Cluster, plan.Action)
	case !plan.Action.TakesOut():
		return nil
	case strings.TrimSpace(plan.Reason) == "":
		return fmt.Errorf("a %s needs a reason", plan.Action)
	case len(plan.Reason) > longestReason || strings.ContainsRune(plan.Reason, 0):
		return fmt.Errorf("a reason may have at most %d bytes, and none of them NUL", longestReason)
	default:
		return nil
	}
}

// changed ignores what comes and goes with jobs.
func changed(was, is cluster.Standing) bool {
	return was.Drain != is.Drain || was.Down != is.Down || was.Failing != is.Failing || was.Reboot != is.Reboot ||
		was.Reason != is.Reason || !was.ReasonAt.Equal(is.ReasonAt) || is.State == ""
}

func changedSince(node string, now cluster.Standing) string {
	if now.Reason == "" {
		return fmt.Sprintf("%s has changed since, and is now %s", node, now.Native)
	}
	return fmt.Sprintf("%s has changed since, and is now %s (%s: %s)", node, now.Native, now.ReasonBy, now.Reason)
}

// recheck makes sure that the nodes are as the person who confirmed the plan saw them.
func (e *Executor) recheck(ctx context.Context, plan cluster.Plan) error {
	now, err := e.read(ctx, plan.Names())
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if _, err := e.vet(plan.Changes); err != nil {
		return err
	}
	for _, c := range plan.Changes {
		if changed(c.Before, now[c.Node].Standing) {
			return fmt.Errorf("nothing was changed: %s; look again", changedSince(c.Node, now[c.Node].Standing))
		}
		if err := guard(c.Action, now[c.Node]); err != nil {
			return err
		}
	}
	return nil
}
