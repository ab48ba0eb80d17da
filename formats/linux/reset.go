package linux

import "time"

// While gpuctl resets a GPU, the node has a file whose path is ResetMarker followed by a user id. No reader may hold a GPU open
// meanwhile. A file that is older than ResetMarkerLasts was left by a crash, and counts for nothing.
const (
	ResetMarker      = "/dev/shm/gpuctl-reset."
	ResetMarkerLasts = 5 * time.Minute
)
