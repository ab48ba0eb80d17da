package slurmrest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
)

// A version is the N of v0.0.N. Each release of Slurm serves three or four.
type version int

const (
	oldest       version = 38 // Slurm 22.05
	firstDrain   version = 39 // 23.02
	firstFlags   version = 40 // 23.11; from here, any flag in a query to slurmdbd turns the default flags off
	firstRequeue version = 45 // 26.05
	newest       version = 45

	firstToFindSLUIDs version = 45 // a path may have a SLUID in place of a job's id
)

func (v version) String() string { return "v0.0." + strconv.Itoa(int(v)) }

// The two parts of the API.
const (
	controller = "slurm"
	database   = "slurmdb"
)

// at returns the request with the full path for this version and part of the API.
func (v version) at(api string, r request) request {
	r.path = api + "/" + v.String() + "/" + r.path
	return r
}

func parseVersion(text string) (version, error) {
	digits, ok := strings.CutPrefix(strings.TrimPrefix(text, "v"), "0.0.")
	if n, err := strconv.Atoi(digits); text == "" || ok && err == nil && version(n) >= oldest {
		return version(n), nil
	}
	return 0, fmt.Errorf("slurmrestd.version is %q; it must be %s or later, in that format", text, oldest)
}

// known returns the version in use, without a request. It returns 0 before one has been negotiated.
func (c *Client) known() version {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.version
}

func (c *Client) use(v version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version = v
}

// negotiate returns the newest version that both sides know. It never tries a later version
// by itself, because a field that was renamed there could make a node appear to have no GPUs.
func (c *Client) negotiate(ctx context.Context) (version, error) {
	if v := c.known(); v != 0 {
		return v, nil
	}
	first, last := newest, oldest
	if c.pinned != 0 {
		first, last = c.pinned, c.pinned
	}
	for v := first; v >= last; v-- {
		switch err := c.ping(ctx, v); {
		case err == nil:
			c.use(v)
			return v, nil
		case !errors.Is(err, errNoPath):
			return 0, err
		}
	}
	return 0, c.noVersion(ctx)
}

func (c *Client) ping(ctx context.Context, v version) error {
	return c.do(ctx, v.at(controller, request{path: "ping"}), new(reply))
}

var pingPath = regexp.MustCompile(`^/slurm/v0\.0\.(\d+)/ping`)

// noVersion returns an error that lists the versions in the server's OpenAPI description.
func (c *Client) noVersion(ctx context.Context) error {
	var paths map[string]json.RawMessage
	_ = c.do(ctx, request{path: "openapi/v3"}, &reply{key: "paths", whole: &paths}) // this always fails, because the reply has no envelope
	var served []version
	for path := range maps.Keys(paths) {
		if m := pingPath.FindStringSubmatch(path); m != nil {
			n, _ := strconv.Atoi(m[1]) // they are digits
			served = append(served, version(n))
		}
	}
	slices.Sort(served)
	switch {
	case served == nil:
		return fmt.Errorf("%s serves no version of slurmrestd's API from %s to %s; check slurmrestd.url, which ends before /slurm", c.base, oldest, newest)
	case c.pinned != 0:
		return fmt.Errorf("%s serves %v, and not %s; correct slurmrestd.version, or leave it out", c.base, served, c.pinned)
	case served[len(served)-1] < oldest:
		return fmt.Errorf("%s serves only %v, and gpuctl needs %s, from Slurm 22.05; use --ssh", c.base, served, oldest)
	default:
		return fmt.Errorf("%s serves %v, and the newest that gpuctl knows is %s; upgrade gpuctl, or try one of them with slurmrestd.version",
			c.base, served, newest)
	}
}

// get sends a request to one part of the API, in the negotiated version.
func (c *Client) get(ctx context.Context, api string, r request, into *reply) error {
	v, err := c.negotiate(ctx)
	if err != nil {
		return err
	}
	err = c.do(ctx, v.at(api, r), into)
	switch {
	case !errors.Is(err, errNoPath):
	case api == database && c.ping(ctx, v) == nil:
		return cluster.Absent("this slurmrestd serves no accounting; goodput and past waits need slurmdbd, and slurmrestd's plugin for it")
	default: // Slurm has been upgraded
		c.use(0)
	}
	return err
}
