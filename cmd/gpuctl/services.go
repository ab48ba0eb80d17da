package main

import (
	"slices"

	"github.com/spf13/cobra"

	"gpuctl/internal/cluster"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

// serviceCommands list what a site offers beside its nodes.
func (a *app) serviceCommands() []*cobra.Command {
	r := new(reading)
	storing, managing := []cluster.Role{cluster.Storing, cluster.Telemetry}, []cluster.Role{cluster.Managing}
	return []*cobra.Command{
		listing[*table.Store]{
			name: "storage", short: "List the storage pools, quotas and shared file systems", reads: storing, needs: slices.Concat(scheduling, storing),
			columns: table.Stores(r.now), rows: table.StoreRows, void: func(a *scoring.Assessment) string {
				if len(table.StoreRows(a)) == 0 {
					return "no pool, quota or shared file system has been read"
				}
				return ""
			},
		}.command(a, r),
		listing[cluster.ManagedCluster]{
			name: "managed", short: "List the clusters that a cloud runs for its tenants, with their health", reads: managing, needs: slices.Concat(scheduling, managing),
			columns: table.ManagedClusters(r.known), rows: table.ManagedRows, void: func(a *scoring.Assessment) string {
				if a.Snapshot.Managed == nil {
					return "no service that manages clusters has been read"
				}
				return ""
			},
		}.command(a, r),
	}
}
