package slurmrest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/slurm"
)

var (
	errNoReboot     = errors.New("slurmrestd cannot reboot nodes, in any version; drain the node here, and run `scontrol reboot` on a login node")
	errNoPermission = errors.New("you do not have permission to change nodes: Slurm allows root, its SlurmUser and AdminLevel=Administrator " +
		"(Operator is not enough); use a token of one of those")
)

// Read implements the Drainer contract. One request for all nodes costs slurmctld less than one for each.
func (c *Client) Read(ctx context.Context, names []string) ([]cluster.Machine, error) {
	if _, err := c.ready(ctx); err != nil {
		return nil, err
	}
	nodes, err := c.nodes(ctx)
	if names != nil {
		nodes = slices.DeleteFunc(nodes, func(n node) bool { return !slices.Contains(names, n.Name) })
	}
	return machines(nodes), err
}

// can returns an error if the version does not support an action.
func (v version) can(action cluster.Action) error {
	switch {
	case action == cluster.Reboot:
		return errNoReboot
	case action == cluster.Requeue && v < firstRequeue:
		return fmt.Errorf("requeue needs slurmrestd's API %s (Slurm 26.05), and this connection uses %s; "+
			"run `scontrol requeue` on a login node", firstRequeue, v)
	case v < firstDrain:
		return fmt.Errorf("changing nodes needs slurmrestd's API %s (Slurm 23.02), and gpuctl uses %s; use --ssh without slurmrestd.url", firstDrain, v)
	default:
		return nil
	}
}

// Vet implements the Vetter contract.
func (c *Client) Vet(changes []cluster.Change) (warnings []string, err error) {
	v := cmp.Or(c.known(), newest) // Apply checks again with the real version
	for i := range changes {
		err = cmp.Or(err, v.can(changes[i].Action))
	}
	return nil, err
}

// post returns a request with a body that a person can read.
func post(path string, body any) request {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(body) //nolint:errchkjson // it is only strings
	return request{path: path, body: bytes.TrimSpace(text.Bytes())}
}

// updates returns the requests of one change. Their shape is the same in every version that has them.
func (v version) updates(change cluster.Change) (requests []request) {
	if change.Action == cluster.Reboot {
		return nil
	}
	for _, u := range slurm.NodeUpdates(change) {
		requests = append(requests, v.at(controller, post("node/"+url.PathEscape(change.Node), struct {
			State  []string `json:"state,omitempty"`
			Reason string   `json:"reason,omitempty"`
		}{strings.Fields(strings.ToUpper(u.State)), u.Reason})))
	}
	return requests
}

// Commands implements the Drainer contract.
func (c *Client) Commands(changes []cluster.Change) (lines []string) {
	v := cmp.Or(c.known(), newest)
	for _, change := range changes {
		for _, r := range v.updates(change) {
			lines = append(lines, c.describe(r))
		}
	}
	return lines
}

// Apply implements the Drainer contract. If Slurm refuses to change one node, the others are still changed.
func (c *Client) Apply(ctx context.Context, changes []cluster.Change) error {
	v, err := c.readyToChange(ctx)
	if err == nil {
		_, err = c.Vet(changes)
	}
	if err != nil {
		return err
	}
	var first error
	for _, change := range changes {
		for _, r := range v.updates(change) {
			err := c.do(ctx, r, new(reply))
			if errors.Is(err, errDenied) {
				return errNoPermission
			}
			first = cmp.Or(first, err)
			if errors.Is(err, errToken) {
				return first
			} else if err != nil {
				break
			}
		}
	}
	return first
}

// May implements the Drainer contract. The API does not say who SlurmUser is, so May refuses that user although Slurm would not.
func (c *Client) May(ctx context.Context, action cluster.Action) error {
	site, err := c.identify(ctx)
	if err != nil {
		return err
	}
	if err := c.known().can(action); err != nil {
		return err
	}
	switch level, err := c.adminLevel(ctx, site.User); {
	case err != nil:
		return err
	case level != administrator:
		return errNoPermission
	default:
		return nil
	}
}
