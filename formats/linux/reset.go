package linux

import (
	"fmt"
	"io/fs"
	"slices"
	"time"
)

// While gpuctl resets a GPU, the node has a file whose path is ResetMarker followed by a user id. No reader may hold a GPU open
// meanwhile. A file that is older than ResetMarkerLasts was left by a crash, and counts for nothing.
const (
	ResetMarker      = "/dev/shm/gpuctl-reset."
	ResetMarkerLasts = 5 * time.Minute
)

// ResetProblem says why a node's GPUs were not read while it had a marker.
const ResetProblem = "gpuctl is resetting a GPU on this node, so it does not read the GPUs now (see " + ResetMarker + "*)"

// markerSlack is how far in the future a marker's time may be, as after a small step of the clock.
const markerSlack = 5 * time.Second

// Resetting reports whether the machine whose file system is root has a fresh marker.
func Resetting(root fs.FS, now time.Time) bool {
	paths, _ := fs.Glob(root, ResetMarker[1:]+"*") // the pattern is well formed
	return slices.ContainsFunc(paths, func(path string) bool {
		info, err := fs.Lstat(root, path)
		if err != nil {
			return false
		}
		age := now.Sub(info.ModTime())
		return age > -markerSlack && age < ResetMarkerLasts
	})
}

// ResettingCommand returns [Resetting] as a shell command. It prints nothing, and starts no program unless there is a marker.
func ResettingCommand() string {
	return fmt.Sprintf(`(for f in %s*; do [ -e "$f" ] && at=$(stat -c %%Y "$f" 2>/dev/null) && age=$(($(date +%%s) - at)) && `+
		`[ $age -gt -%.0f ] && [ $age -lt %.0f ] && exit 0; done; exit 1)`, ResetMarker, markerSlack.Seconds(), ResetMarkerLasts.Seconds())
}
