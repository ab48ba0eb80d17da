package main

import (
	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/scoring"
)

// serviceCommands returns the commands that list what a site offers besides its nodes.
func (a *app) serviceCommands() []*cobra.Command {
	r := new(readResult)
	storage := connect.Roles{cluster.StorageRole, cluster.TelemetryRole}
	managed := connect.Roles{cluster.ManagedRole}
	return []*cobra.Command{
		listing[*present.Store]{
			name: "storage", short: "List the storage pools, quotas and shared file systems",
			reads: storage, needs: connect.Scheduler.With(storage...),
			columns: present.Stores(r.now), nameColumn: "name", rows: present.StoreRows,
			whyNone: func(a *scoring.Assessment) string {
				if len(present.StoreRows(a)) == 0 {
					return "no pool, quota or shared file system has been read"
				}
				return ""
			},
		}.command(a, r),
		listing[cluster.ManagedCluster]{
			name: "managed", short: "List the clusters that a cloud manages for its tenants",
			reads: managed, needs: connect.Scheduler.With(managed...),
			columns: present.ManagedClusters(r.assessment), nameColumn: "name", rows: present.ManagedRows,
			whyNone: func(a *scoring.Assessment) string {
				if a.Snapshot.Managed == nil {
					return "no service that manages clusters has been read"
				}
				return ""
			},
		}.command(a, r),
	}
}
