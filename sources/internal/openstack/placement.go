package openstack

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A provider is a host in Placement, or one of its devices.
type provider struct {
	UUID, Name string
	Root       string `json:"root_provider_uuid"`
	Generation int    // grows with each change of inventory, and each new allocation
}

// A stock is what a provider has of each resource class.
type stock map[string]struct{ Capacity, Used int }

// A stocktaking holds what was read of providers one by one.
type stocktaking map[string]takenStock

type takenStock struct {
	stock
	generation int
	at         time.Time
}

const (
	// A host that stays full keeps its allocations until its generation changes, so this is only a safety net.
	retakeEvery = 10 * time.Minute
	mostTaken   = 50 // providers in one poll, at two requests each
)

// read returns the GPUs under each of the roots that Placement has, and has been read in full.
//
// Placement has no list of inventories, and a large cloud has a provider for each GPU. But the summaries that
// come with allocation candidates cover every provider of every host that has room for the request. So three
// of the smallest requests cover all but the hosts that are quite full, and only those are read one by one.
func (taken stocktaking) read(ctx context.Context, c *Cloud, roots map[string]bool, complete bool) (map[string]count, error) {
	providers, _, err := list[provider](ctx, c, placement, "/resource_providers", "resource_providers", nil)
	if err != nil {
		return nil, err
	}
	providers = slices.DeleteFunc(providers, func(p provider) bool { return !roots[p.Root] })
	stocks := map[string]stock{}
	unread := func(p provider) bool { return stocks[p.UUID] == nil }
	for _, class := range []string{"MEMORY_MB", "DISK_GB", "VCPU"} {
		if !slices.ContainsFunc(providers, unread) {
			break
		}
		var reply struct {
			Summaries map[string]struct{ Resources stock } `json:"provider_summaries"`
		}
		if err := c.get(ctx, placement, "/allocation_candidates?resources="+class+":1", &reply); forbidden(err) {
			break
		} else if err != nil {
			return nil, err
		}
		for uuid, summary := range reply.Summaries {
			stocks[uuid] = summary.Resources
		}
	}

	rest := slices.DeleteFunc(slices.Clone(providers), func(p provider) bool { return !unread(p) })
	err = taken.refresh(ctx, c, rest, complete)
	for uuid, t := range taken {
		stocks[uuid] = t.stock
	}
	counts := map[string]count{}
	for _, p := range providers {
		counts[p.Root] = counts[p.Root].with(&c.gpus, p, stocks[p.UUID])
	}
	return counts, err
}

func (c count) with(r *Rules, p provider, s stock) count {
	c.unknown = c.unknown || s == nil
	for class, amount := range s {
		if r.isGPU(class, p.Name) { // a device may be reserved while it is in use
			c.total, c.used, c.model = c.total+max(amount.Capacity, amount.Used), c.used+amount.Used, max(c.model, model(class))
			c.passthrough = c.passthrough || isDevice(class, p.Name)
		}
	}
	return c
}

// refresh forgets all but the providers given, and reads those that have changed, and then the oldest.
func (taken stocktaking) refresh(ctx context.Context, c *Cloud, providers []provider, complete bool) error {
	held := maps.Clone(taken)
	clear(taken)
	for _, p := range providers {
		if t, ok := held[p.UUID]; ok && t.generation == p.Generation {
			taken[p.UUID] = t
		}
	}
	due := slices.DeleteFunc(providers, func(p provider) bool { return time.Since(taken[p.UUID].at) < retakeEvery })
	slices.SortFunc(due, func(a, b provider) int {
		return cmp.Or(taken[a.UUID].at.Compare(taken[b.UUID].at), cmp.Compare(a.Root, b.Root))
	})
	if !complete {
		due = due[:min(len(due), mostTaken)]
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, p := range due {
		group.Go(func() error {
			s, err := c.readStock(ctx, p)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				taken[p.UUID] = takenStock{s, p.Generation, time.Now()}
			}
			return err
		})
	}
	return group.Wait()
}

func (c *Cloud) readStock(ctx context.Context, p provider) (stock, error) {
	var reply struct {
		Usages      map[string]int
		Inventories map[string]struct {
			Total, Reserved int
			Ratio           float64 `json:"allocation_ratio"`
		}
	}
	path := "/resource_providers/" + p.UUID
	if err := c.get(ctx, placement, path+"/inventories", &reply); err != nil {
		return nil, err
	} else if reply.Inventories == nil {
		return nil, lacks(placement, path+"/inventories", "inventories")
	}
	s := stock{}
	for class, i := range reply.Inventories {
		if !c.gpus.isGPU(class, p.Name) {
			continue
		}
		if reply.Usages == nil {
			if err := c.get(ctx, placement, path+"/usages", &reply); err != nil {
				return nil, err
			}
		}
		s[class] = struct{ Capacity, Used int }{int(float64(i.Total-i.Reserved) * i.Ratio), reply.Usages[class]}
	}
	return s, nil
}
