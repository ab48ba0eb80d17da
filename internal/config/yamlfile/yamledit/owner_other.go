//go:build !unix

package yamledit

import (
	"io/fs"
	"os"
)

// copyOwner does nothing, because a new file takes its access rights from its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
