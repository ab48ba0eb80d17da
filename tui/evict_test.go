package tui

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"gpuctl/cluster"
	"gpuctl/sources"
	"gpuctl/test/expect"
)

// evictingDrainer is a scheduler that supports eviction, and warns about every drain.
type evictingDrainer struct {
	sources.Drainer
	left []cluster.Eviction
}

func (p *evictingDrainer) Evictions(context.Context, []string) ([]cluster.Eviction, error) {
	return slices.Clone(p.left), nil
}

func (*evictingDrainer) EvictCommand(e cluster.Eviction) string { return "evict " + e.Name }

func (p *evictingDrainer) Evict(_ context.Context, e cluster.Eviction) error {
	p.left = slices.DeleteFunc(p.left, func(other cluster.Eviction) bool { return other.UID == e.UID })
	return nil
}

func (*evictingDrainer) Vet([]cluster.Change) ([]string, error) {
	return []string{"an operator will restart it"}, nil
}

func TestAnEvictionIsShownAndConfirmed(t *testing.T) {
	p := &evictingDrainer{left: []cluster.Eviction{
		{Name: "ml/train-0", UID: "1", Node: faulty, GPUs: 8}, {Name: "ml/serve-0", UID: "2", Node: faulty, Refusal: "its budget allows none"},
	}}
	story(t, setup{wrapDrainer: func(d sources.Drainer) sources.Drainer { p.Drainer = d; return p }}, func(c *cockpit) {
		c.press("E").sees("drain it first")
		c.pause().press("D").sees("an operator will restart it").drained("").pause().press("enter").sees("Press E to evict it").drained(faulty)
		c.pause().press("E").sees("ml/train-0 on "+faulty+" (8 GPUs) will stop", "stays: its budget allows none").press("enter").sees("Type 1 to go ahead")
		expect.Equal(t, len(p.left), 2)
		c.press("1 enter").sees("Evicting 1 workload from", "its budget allows none")
		expect.Equal(t, len(p.left), 1)
		c.press("8").sees("ml/train-0")
	})
}

func TestALongEvictionStillShowsWhatMatters(t *testing.T) {
	p := new(evictingDrainer)
	for i := range 80 {
		p.left = append(p.left, cluster.Eviction{Name: fmt.Sprint("ml/api-", i), UID: fmt.Sprint(i), Node: faulty})
	}
	p.left = append(p.left,
		cluster.Eviction{Name: "ml/db", UID: "db", Node: faulty, Refusal: "its budget allows none"},
		cluster.Eviction{Name: "ml/train", UID: "train", Node: faulty, GPUs: 8})
	story(t, setup{wrapDrainer: func(d sources.Drainer) sources.Drainer { p.Drainer = d; return p }}, func(c *cockpit) {
		c.pause().press("D").pause().press("enter").drained(faulty)
		c.pause().press("E").sees("81 will stop, with 8 GPUs; 1 must stay", "ml/db on "+faulty+" stays", "ml/train on "+faulty+" (8 GPUs) will stop")
	})
}
