package recording

import "gpuctl/cluster"

// These are the names in a file of the model's numbered constants. A name never changes.

var subsystems = []string{
	cluster.GPUSubsystem:    "gpu",
	cluster.FabricSubsystem: "fabric",
	cluster.HostSubsystem:   "host",
	cluster.KernelSubsystem: "kernel",
}

var fabricStates = []string{
	cluster.FabricNotStarted: "not_started",
	cluster.FabricInProgress: "in_progress",
	cluster.FabricJoined:     "joined",
	cluster.FabricFailed:     "failed",
	cluster.FabricUnhealthy:  "unhealthy",
	cluster.FabricUnmanaged:  "unmanaged",
	cluster.FabricDegraded:   "degraded",
}

var roles = []string{
	cluster.SchedulerRole:  "scheduling",
	cluster.AccountingRole: "records",
	cluster.TelemetryRole:  "telemetry",
	cluster.DetailRole:     "detail",
	cluster.ProbeRole:      "probing",
	cluster.HistoryRole:    "past",
	cluster.PlotRole:       "plotting",
	cluster.StorageRole:    "storing",
	cluster.ManagedRole:    "managing",
	cluster.FailureRole:    "failures",
	cluster.HangRole:       "hangs",
	cluster.StoreRole:      "store",
}

var markKinds = []string{
	cluster.Saving:  "saving",
	cluster.Saved:   "saved",
	cluster.Resumed: "resumed",
	cluster.Stopped: "stopped",
}

var limitLevels = []string{
	cluster.OnQOS:       "qos",
	cluster.OnAccount:   "account",
	cluster.OnPartition: "partition",
}

var limitScopes = []string{
	cluster.Shared:     "shared",
	cluster.PerUser:    "per_user",
	cluster.PerAccount: "per_account",
	cluster.PerJob:     "per_job",
	cluster.PerNode:    "per_node",
}

var limitMeasures = []string{
	cluster.AtOnce:        "at_once",
	cluster.MinutesBooked: "minutes_booked",
	cluster.MinutesSpent:  "minutes_spent",
}
