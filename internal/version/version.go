// Package version says which source a binary was built from. It reports what the go
// command stamped, and no linker flag overrides that, so every way to build agrees.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// Release is the commit's tag, or else a pseudo-version with its time and hash. It ends in "+dirty"
// if the tree had changes. It is "(devel)" if the build knew no commit, as from a tarball or with "go run".
func Release() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Full is the [Release], the version of Go and the platform.
func Full() string {
	return fmt.Sprintf("%s %s %s/%s", Release(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
