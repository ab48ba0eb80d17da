package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/sources/internal/shell"
)

// Read implements the Drainer contract.
func (c *Client) Read(ctx context.Context, nodes []string) ([]cluster.Machine, error) {
	show := showNodes
	if nodes != nil {
		show.line += " " + shell.Quote(hostlist.Fold(nodes))
	}
	results, err := c.run(ctx, show)
	if err != nil {
		return nil, err
	}
	return readNodes(results, show)
}

// Commands implements the Drainer contract.
func (c *Client) Commands(changes []cluster.Change) []string {
	return Commands(changes, c.scontrol()...)
}

// scontrol returns the words that run scontrol for a change. The cluster is given as an argument, because sudo drops variables.
func (c *Client) scontrol() []string { return c.privileged("scontrol") }

// privileged returns the words that run one of the programs beside scontrol, through sudo if that is configured.
func (c *Client) privileged(program string) []string {
	found, words := c.found(), []string{program}
	if c.opts.Sudo && found.scontrol != "" {
		words = []string{"sudo", "-n", strings.TrimSuffix(found.scontrol, "scontrol") + program}
	}
	if found.remote != "" {
		words = append(words, "-M", found.remote)
	}
	return words
}

// Commands returns the command lines that make the changes. Nodes that need the
// same change share one command. scontrol gives the words that run that program.
func Commands(changes []cluster.Change, scontrol ...string) []string {
	var order []string
	nodes := map[string][]string{}
	for _, change := range changes {
		for _, args := range updates(change) {
			if nodes[args] == nil {
				order = append(order, args)
			}
			nodes[args] = append(nodes[args], change.Node)
		}
	}
	// Changes of state come first: a reboot needs its drain, and a DOWN node's reason can be put back only after its drain is lifted.
	slices.SortStableFunc(order, func(a, b string) int { return strings.Compare(b[:1], a[:1]) })
	lines := make([]string, len(order))
	for i, args := range order {
		if hosts := hostlist.Fold(nodes[args]); strings.HasPrefix(args, "reboot ") {
			lines[i] = shell.Join(scontrol...) + " " + args + " " + shell.Quote(hosts)
		} else {
			lines[i] = shell.Join(scontrol...) + " update " + shell.Quote("nodename="+hosts) + " " + args
		}
	}
	return lines
}

// updates returns the quoted arguments of each "scontrol update", or the "reboot", that a change needs.
func updates(c cluster.Change) []string {
	switch {
	case c.Action == cluster.Reboot && c.Resumes:
		return []string{"reboot ASAP nextstate=resume reason=" + shell.Quote(c.Reason)}
	case c.Action == cluster.Reboot:
		// Only a plain reboot keeps a drain. ASAP clears the drain. nextstate=down also clears it, and ReturnToService=2 then resumes the node.
		return []string{"state=drain " + reasonArg(c.Reason), "reboot reason=" + shell.Quote(c.Reason)}
	}
	var all []string
	for _, u := range NodeUpdates(c) {
		var args []string
		if u.State != "" {
			args = append(args, "state="+u.State)
		}
		if u.Reason != "" || u.State == "drain" { // a plan is shown before its reason is typed
			args = append(args, reasonArg(u.Reason))
		}
		all = append(all, strings.Join(args, " "))
	}
	return all
}

// A NodeUpdate is one request to change a node. A field that is empty is left out.
type NodeUpdate struct{ State, Reason string }

// NodeUpdates returns the requests that make any change but a reboot, in order.
func NodeUpdates(c cluster.Change) []NodeUpdate {
	was := c.Target
	was.Reason = cmp.Or(was.Reason, "unknown") // Slurm requires a reason
	switch {
	case c.Action == cluster.Drain:
		return []NodeUpdate{{"drain", c.Reason}}
	case c.Action == cluster.Undrain && (c.Before.Down || c.Before.Failing || c.Before.Reboot): // undrain would leave a reboot pending
		return []NodeUpdate{{State: "resume"}}
	case c.Action == cluster.Undrain:
		return []NodeUpdate{{State: "undrain"}}
	case was.Drain:
		return []NodeUpdate{{"drain", was.Reason}}
	case was.Failing: // the drain cleared FAIL, so an undrain would put the node in service
		return []NodeUpdate{{"fail", was.Reason}}
	case was.Down: // it stays DOWN, but would keep the drain's reason
		return []NodeUpdate{{State: "undrain"}, {Reason: was.Reason}}
	default:
		return []NodeUpdate{{State: "undrain"}}
	}
}

// reasonArg returns the reason argument. scontrol strips one double quote from each end, so such a reason gets an extra pair.
func reasonArg(reason string) string {
	if strings.HasPrefix(reason, `"`) || strings.HasSuffix(reason, `"`) {
		reason = `"` + reason + `"`
	}
	return "reason=" + shell.Quote(reason)
}

// Apply implements the Drainer contract.
func (c *Client) Apply(ctx context.Context, changes []cluster.Change) error {
	found, err := c.find(ctx)
	if err != nil {
		return err
	}
	var commands []command
	for i, line := range c.Commands(changes) {
		commands = append(commands, command{fmt.Sprint(i), line})
	}
	results, err := c.runIn(ctx, found, runOptions{}, commands...)
	if err != nil {
		return unanswered(err)
	}
	for _, cmd := range commands {
		// A change whose outcome is unknown is more important to report than one that was refused.
		if failure := updateError(results, cmd); err == nil || errors.Is(failure, cluster.ErrUnanswered) {
			err = failure
		}
	}
	return err
}

func unanswered(err error) error { return cluster.Marked(cluster.ErrUnanswered, err.Error()) }

// outcomeUnknown reports whether a command may have sent its request but got no reply.
// slurmctld still carries out a request that waits on its socket after the sender has gone.
func outcomeUnknown(r shell.Result) bool {
	const signalled = 128 // higher exit codes mean a signal, or a failure of ssh itself
	noReply := []string{"Socket timed out", "Zero Bytes", "receive failure", "Connection reset"}
	return !r.Finished() || r.Code > signalled ||
		slices.ContainsFunc(noReply, func(words string) bool { return strings.Contains(r.Stderr, words) })
}

// permissionDenied matches the refusal of an update or of a reboot. Releases differ by a space in the second message.
var permissionDenied = regexp.MustCompile(`Invalid user id|reboot_nodes error: ?(Access/p|P)ermission denied`)

func updateError(results shell.Results, cmd command) error {
	r := results.Get(cmd.name)
	switch {
	case r.Err == nil:
		return nil
	case strings.Contains(r.Stderr, "sudo"):
		return sudoError(r.Stderr)
	case permissionDenied.MatchString(r.Stderr):
		return errNoPermission
	case strings.Contains(r.Stderr, "RebootProgram"):
		return errNoRebootProgram
	}
	_, err := output(results, cmd)
	if outcomeUnknown(r) {
		return unanswered(err)
	}
	return err
}
