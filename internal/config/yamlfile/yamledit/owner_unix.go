//go:build unix

package yamledit

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives f the group of another file. It also gives f that file's owner if it can, which needs root.
func copyOwner(f *os.File, from fs.FileInfo) error {
	stat := from.Sys().(*syscall.Stat_t)
	if err := f.Chown(-1, int(stat.Gid)); err != nil {
		return fmt.Errorf("keep the file's group: %w", err)
	}
	_ = f.Chown(int(stat.Uid), -1)
	return nil
}
