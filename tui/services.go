package tui

import (
	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
)

// stores sets what the site's storage services report beside its shared file systems. Without such a service it is left out.
func (s *scene) stores() block {
	return newList(s, listing[*table.Store]{
		title: "Storage", columns: table.Stores(s.now), least: 2, most: 6,
		key: func(store *table.Store) string { return store.Provider + " " + store.Name },
		rows: func() []*table.Store {
			if len(s.Snapshot.Stores) == 0 {
				return nil
			}
			return table.StoreRows(s.Assessment)
		},
	})
}

func (s *scene) managedClusters() block {
	return newList(s, listing[cluster.ManagedCluster]{
		title: "Managed clusters, faults first", columns: table.ManagedClusters(s.known), least: 2, most: 6,
		key:  func(c cluster.ManagedCluster) string { return c.ID },
		rows: func() []cluster.ManagedCluster { return table.ManagedRows(s.Assessment) },
	})
}
