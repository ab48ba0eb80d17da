package socket

import (
	"cmp"
	"net"
	"syscall"
)

const hasPeerCredentials = true

// peerUID returns the uid of the process that made a connection.
func peerUID(conn *net.UnixConn) (uint32, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var credentials *syscall.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		credentials, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	})
	if err := cmp.Or(controlErr, err); err != nil {
		return 0, err
	}
	return credentials.Uid, nil
}
