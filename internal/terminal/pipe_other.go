//go:build !linux

package terminal

import "os"

// readerHasGone is always false on this system, where only the next write shows that a pipe is closed.
func readerHasGone(*os.File) bool { return false }
