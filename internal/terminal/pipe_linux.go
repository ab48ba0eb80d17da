package terminal

import (
	"os"

	"golang.org/x/sys/unix"
)

func readerHasGone(out *os.File) bool {
	state := []unix.PollFd{{Fd: int32(out.Fd())}}
	ready, err := unix.Poll(state, 0)
	return err == nil && ready > 0 && state[0].Revents&unix.POLLERR != 0
}
