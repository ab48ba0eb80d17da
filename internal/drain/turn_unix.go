//go:build unix

package drain

import (
	"errors"
	"os"
	"syscall"
)

// lockedOut locks f until it is closed, unless another holds the lock.
func lockedOut(f *os.File) bool {
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
