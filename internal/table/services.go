package table

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// A Store is storage that nodes share, with the source or the kind of file system that provides it.
type Store struct {
	cluster.Store
	Provider string
}

// StoreRows returns what the storage services report, and each shared file system once, as it was last read.
func StoreRows(a *scoring.Assessment) []*Store {
	var rows []*Store
	for source, stores := range a.Snapshot.Stores {
		for _, s := range stores {
			rows = append(rows, &Store{s, source})
		}
	}
	shared := map[[2]string]*Store{}
	for _, n := range a.Nodes {
		for i := range n.System.Mounts {
			m := &n.System.Mounts[i]
			size, free := m.Readings[cluster.SizeBytes], m.Readings[cluster.AvailableBytes]
			if !m.Shared() || !size.Known() || !free.Known() {
				continue
			}
			if key := [2]string{m.Path, m.Device}; shared[key] == nil || free.Origin.At.After(shared[key].UsedBytes.Origin.At) {
				shared[key] = &Store{cluster.Store{Name: m.Device + " on " + m.Path, Kind: "file", SizeBytes: size, UsedBytes: free.Origin.Read(size.Value - free.Value)}, m.Type}
			}
		}
	}
	for _, s := range shared {
		rows = append(rows, s)
	}
	slices.SortFunc(rows, func(a, b *Store) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Provider, b.Provider), cluster.CompareNames(a.Name, b.Name))
	})
	return rows
}

// Stores returns the columns of a store. now tells which readings are stale.
func Stores(now func() time.Time) []Column[*Store] {
	type row = *Store
	return []Column[row]{
		{Key: "name", Title: "STORE", Elastic: true, Get: func(s row) Value { return text(s.Name) }},
		{Key: "kind", Title: "KIND", Spare: 3, Get: func(s row) Value { return text(s.Kind).in(Quiet) }},
		{Key: "provider", Title: "FROM", Get: func(s row) Value { return text(s.Provider).in(Quiet) }},
		{Key: "limit", Title: "LIMIT", Get: func(s row) Value {
			if s.Quota {
				return text("quota").in(Quiet)
			}
			return text("capacity").in(Quiet)
		}},
		{Key: "used_percent", Title: "USED", Format: wholePercent, Get: func(s row) Value { return reading(s.UsedPercent(), now()) }},
		{Key: "used_bytes", Title: "HOLDS", Format: Bytes, Get: func(s row) Value { return reading(s.UsedBytes, now()) }},
		{Key: "available_bytes", Title: "FREE", Spare: 1, Format: Bytes, Get: func(s row) Value { return reading(s.FreeBytes(), now()) }},
		{Key: "size_bytes", Title: "SIZE", Spare: 2, Format: Bytes, Get: func(s row) Value { return reading(s.SizeBytes, now()) }},
		{Key: "problem", Title: "PROBLEM", Get: func(s row) Value {
			if s.Down {
				return verdict("down", Broken)
			}
			return text("")
		}},
	}
}

// ManagedRows returns the clusters that the site runs for its tenants, those in trouble first.
func ManagedRows(a *scoring.Assessment) []cluster.ManagedCluster {
	if a.Snapshot.Managed == nil {
		return nil
	}
	return slices.SortedFunc(slices.Values(a.Snapshot.Managed.Clusters), func(a, b cluster.ManagedCluster) int {
		return cmp.Or(cmp.Compare(managedTone(b), managedTone(a)), cluster.CompareNames(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

func managedTone(c cluster.ManagedCluster) Tone {
	switch {
	case c.Health == "unhealthy":
		return Broken
	case c.Failed:
		return Warning
	default:
		return Plain
	}
}

// ManagedClusters returns the columns of one of those.
func ManagedClusters(known func() *scoring.Assessment) []Column[cluster.ManagedCluster] {
	type row = cluster.ManagedCluster
	stale := func() bool { return !known().Snapshot.Managed.Origin.Fresh(known().Snapshot.Time) }
	return []Column[row]{
		{Key: "id", Get: func(c row) Value { return text(c.ID) }},
		{Key: "name", Title: "CLUSTER", Get: func(c row) Value { return text(c.Name) }},
		{Key: "health", Title: "HEALTH", Get: func(c row) Value {
			tones := map[string]Tone{"": Quiet, "healthy": Good, "unhealthy": Broken}
			return verdict(cmp.Or(c.Health, "unknown"), tones[c.Health]).outdated(stale())
		}},
		{Key: "state", Title: "STATE", Get: func(c row) Value {
			if c.Failed {
				return text(c.State).in(Warning).outdated(stale())
			}
			return text(c.State).outdated(stale())
		}},
		{Key: "account", Title: "ACCOUNT", Spare: 1, Get: func(c row) Value { return Known(c.Account).in(Quiet) }},
		{Key: "workers", Title: "WORKERS", Spare: 2, Format: Whole, Get: func(c row) Value { return count(c.Workers) }},
		{Key: "version", Title: "VERSION", Spare: 3, Get: func(c row) Value { return Known(c.Version).in(Quiet) }},
		{Key: "reason", Title: "REASON", Elastic: true, Get: func(c row) Value { return text(c.Reason) }},
	}
}
