package present

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Store is storage that nodes share. Provider names the source that reports it, or the kind of file system.
type Store struct {
	cluster.Store
	Provider string
}

// StoreRows returns the stores that the storage services report, and the latest reading of each shared file system.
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
				used := free.Origin.Read(size.Value - free.Value)
				shared[key] = &Store{cluster.Store{Name: m.Device + " on " + m.Path, Kind: "file", SizeBytes: size, UsedBytes: used}, m.Type}
			}
		}
	}
	for _, s := range shared {
		rows = append(rows, s)
	}
	slices.SortFunc(rows, func(a, b *Store) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Provider, b.Provider), textfmt.CompareNames(a.Name, b.Name))
	})
	return rows
}

// Stores returns the columns of a store. now is used to mark stale readings.
func Stores(now func() time.Time) []table.Column[*Store] {
	type row = *Store
	return []table.Column[row]{
		{
			Key: "name", Doc: table.Text.Doc("the pool, quota or file system"),
			Title: "STORE", Flexible: true,
			Get: func(s row) table.Value { return table.TextValue(s.Name) },
		},
		{
			Key: "kind", Doc: table.Text.Doc("`block`, `object` or `file`"),
			Title: "KIND", HideOrder: 3,
			Get: func(s row) table.Value { return table.TextValue(s.Kind).WithTone(table.Quiet) },
		},
		{
			Key: "provider", Doc: table.Text.Doc("the source that reports it, or the kind of file system"),
			Title: "FROM",
			Get:   func(s row) table.Value { return table.TextValue(s.Provider).WithTone(table.Quiet) },
		},
		{
			Key: "limit", Doc: table.Text.Doc("whether its size is a `quota` or a `capacity`"),
			Title: "LIMIT",
			Get: func(s row) table.Value {
				if s.Quota {
					return table.TextValue("quota").WithTone(table.Quiet)
				}
				return table.TextValue("capacity").WithTone(table.Quiet)
			},
		},
		{
			Key: "used_percent", Doc: table.Number.Doc("how full it is"),
			Title: "USED", Format: wholePercent,
			Get: func(s row) table.Value { return reading(s.UsedPercent(), now()) },
		},
		{
			Key: "used_bytes", Doc: table.Number.Doc("the used space"),
			Title: "HOLDS", Format: decimalBytes,
			Get: func(s row) table.Value { return reading(s.UsedBytes, now()) },
		},
		{
			Key: "available_bytes", Doc: table.Number.Doc("the free space"),
			Title: "FREE", HideOrder: 1, Format: decimalBytes,
			Get: func(s row) table.Value { return reading(s.FreeBytes(), now()) },
		},
		{
			Key: "size_bytes", Doc: table.Number.Doc("its size"),
			Title: "SIZE", HideOrder: 2, Format: decimalBytes,
			Get: func(s row) table.Value { return reading(s.SizeBytes, now()) },
		},
		{
			Key: "problem", Doc: table.Text.Doc("`down` if it is down"),
			Title: "PROBLEM",
			Get: func(s row) table.Value {
				if s.Down {
					return table.BadgeValue("down", table.Broken)
				}
				return table.TextValue("")
			},
		},
	}
}

// ManagedRows returns the clusters that the site runs for its tenants, with the faulty ones first.
func ManagedRows(a *scoring.Assessment) []cluster.ManagedCluster {
	if a.Snapshot.Managed == nil {
		return nil
	}
	return slices.SortedFunc(slices.Values(a.Snapshot.Managed.Clusters), func(a, b cluster.ManagedCluster) int {
		return cmp.Or(cmp.Compare(managedTone(b), managedTone(a)), textfmt.CompareNames(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

func managedTone(c cluster.ManagedCluster) table.Tone {
	switch {
	case c.Health == "unhealthy":
		return table.Broken
	case c.Failed:
		return table.Warning
	default:
		return table.Plain
	}
}

// ManagedClusters returns the columns of a cluster that the site runs for a tenant.
func ManagedClusters(assessment func() *scoring.Assessment) []table.Column[cluster.ManagedCluster] {
	type row = cluster.ManagedCluster
	stale := func() bool { return !assessment().Snapshot.Managed.Origin.Fresh(assessment().Snapshot.Time) }
	return []table.Column[row]{
		{
			Key: "id", Doc: table.Text.Doc("the cloud's id for it"),
			Get: func(c row) table.Value { return table.TextValue(c.ID) },
		},
		{
			Key: "name", Doc: table.Text.Doc("its name"),
			Title: "CLUSTER",
			Get:   func(c row) table.Value { return table.TextValue(c.Name) },
		},
		{
			Key: "health", Doc: table.Text.Doc("`healthy`, `unhealthy` or `unknown`, as the cloud says"),
			Title: "HEALTH",
			Get: func(c row) table.Value {
				tones := map[string]table.Tone{"": table.Quiet, "healthy": table.Good, "unhealthy": table.Broken}
				return table.BadgeValue(cmp.Or(c.Health, "unknown"), tones[c.Health]).StaleIf(stale())
			},
		},
		{
			Key: "state", Doc: table.Text.Doc("the state of the last operation on it, such as `create_complete`"),
			Title: "STATE",
			Get: func(c row) table.Value {
				if c.Failed {
					return table.TextValue(c.State).WithTone(table.Warning).StaleIf(stale())
				}
				return table.TextValue(c.State).StaleIf(stale())
			},
		},
		{
			Key: "account", Doc: table.Text.Doc("the project that owns it"),
			Title: "ACCOUNT", HideOrder: 1,
			Get: func(c row) table.Value { return table.OptionalText(c.Account).WithTone(table.Quiet) },
		},
		{
			Key: "workers", Doc: table.Number.Doc("how many worker nodes it has"),
			Title: "WORKERS", HideOrder: 2, Format: Whole,
			Get: func(c row) table.Value { return table.IntValue(c.Workers) },
		},
		{
			Key: "version", Doc: table.Text.Doc("the version that it runs"),
			Title: "VERSION", HideOrder: 3,
			Get: func(c row) table.Value { return table.OptionalText(c.Version).WithTone(table.Quiet) },
		},
		{
			Key: "reason", Doc: table.Text.Doc("why it has failed, or is unhealthy"),
			Title: "REASON", Flexible: true,
			Get: func(c row) table.Value { return table.TextValue(c.Reason) },
		},
	}
}
