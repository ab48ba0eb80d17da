package slurmrest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/sources/internal/slurm"
)

// identify finds out which cluster this is and which user gpuctl acts as. It fails if this is not the requested cluster.
func (c *Client) identify(ctx context.Context) (cluster.Site, error) {
	var ping reply
	if err := c.get(ctx, controller, request{path: "ping"}, &ping); err != nil {
		return cluster.Site{}, err
	}
	token, err := c.tokens.get(ctx)
	if err != nil {
		return cluster.Site{}, err
	}
	site := cluster.Site{Name: ping.meta.Slurm.Cluster, Scheduler: slurm.Scheduler, Version: ping.meta.Slurm.Release, User: token.user}
	if site.Name == "" {
		site.Name, err = c.findName(ctx)
		if err != nil {
			return cluster.Site{}, err
		}
	}
	switch {
	case c.cluster != "" && site.Name == "":
		return cluster.Site{}, fmt.Errorf("%s does not say which cluster it serves, so it may not be %q; leave slurm.cluster out", c.base, c.cluster)
	case c.cluster != "" && !strings.EqualFold(site.Name, c.cluster):
		return cluster.Site{}, fmt.Errorf("%s serves only the cluster %s, and not %q; set slurmrestd.url to that cluster's own", c.base, site.Name, c.cluster)
	}
	site.NativeName, site.Address = site.Name, fmt.Sprint(site.Name, "@", c.base)
	level, err := c.adminLevel(ctx, site.User)
	site.Operator = level == "Operator" || level == administrator

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.site != nil { // the name and the operator's rights must not change when slurmdbd is down
		site.Name, site.Operator = cmp.Or(site.Name, c.site.Name), site.Operator || err != nil && c.site.Operator
	}
	site.Name = cmp.Or(site.Name, c.Host())
	c.site = &site
	return site, nil
}

// findName finds the cluster's name for versions before v0.0.40, whose replies do not give it. It returns "" if it cannot.
func (c *Client) findName(ctx context.Context) (string, error) {
	type registered struct{ Name, Nodes string }
	clusters, _ := records[registered](ctx, c, request{path: "clusters"}, "clusters") // if this fails, a job gives the name
	if len(clusters) > 1 {
		nodes, err := c.nodes(ctx)
		if err != nil {
			return "", err
		}
		clusters = slices.DeleteFunc(clusters, func(r registered) bool {
			names, _ := hostlist.Expand(r.Nodes) // a list that cannot be read does not match
			slices.Sort(names)
			return len(names) != len(nodes) || slices.ContainsFunc(nodes, func(n node) bool {
				_, listed := slices.BinarySearch(names, n.Name)
				return !listed
			})
		})
	}
	if len(clusters) == 1 {
		return clusters[0].Name, nil
	}
	jobs, err := list[struct{ Cluster string }](ctx, c, "jobs", "jobs")
	if len(jobs) == 0 {
		return "", err
	}
	return jobs[0].Cluster, nil
}

const administrator = "Administrator"

// adminLevel returns None, Operator or Administrator; or "" for a user of whom accounting has no record.
func (c *Client) adminLevel(ctx context.Context, user string) (string, error) {
	if user == "root" {
		return administrator, nil
	}
	users, err := records[struct {
		Level words `json:"administrator_level"`
	}](ctx, c, request{path: "user/" + url.PathEscape(user)}, "users")
	switch {
	case len(users) > 0:
		return strings.Join(users[0].Level, ""), nil
	case errors.Is(err, cluster.ErrAbsent):
		return "", nil
	default:
		return "", err
	}
}

// ready returns the API version to use. If a cluster was named, it checks once that the server has that cluster.
func (c *Client) ready(ctx context.Context) (version, error) {
	c.mu.Lock()
	unchecked := c.cluster != "" && c.site == nil
	c.mu.Unlock()
	if unchecked {
		if _, err := c.identify(ctx); err != nil {
			return 0, err
		}
	}
	return c.negotiate(ctx)
}

// readyToChange is like ready, but always checks the cluster, because the address may now serve another one.
func (c *Client) readyToChange(ctx context.Context) (version, error) {
	if c.cluster != "" {
		if _, err := c.identify(ctx); err != nil {
			return 0, err
		}
	}
	return c.negotiate(ctx)
}
