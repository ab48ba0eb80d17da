package sshconn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"gpuctl/sources/internal/shell"
)

// checkHostKey returns the check of host's key, and the algorithms to ask for.
// Without those a server may present a type of key that known_hosts has no
// record of, which looks like a changed key.
func checkHostKey(host *settings, ask func(string, bool) (string, error)) (ssh.HostKeyCallback, []string, error) {
	files := slices.DeleteFunc(slices.Concat(host.userKnownHostsFiles, host.globalKnownHostsFiles), func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
	db, err := knownhosts.NewDB(files...)
	if err != nil {
		return nil, nil, fmt.Errorf("read known_hosts: %w", err)
	}
	addr := host.keyAddr()
	check := func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// Only the name counts: a tunnel or a proxy has no address to check.
		err := db.HostKeyCallback()(addr, &net.TCPAddr{}, key)
		mismatch, _ := errors.AsType[*xknownhosts.KeyError](err)
		switch {
		case err == nil:
			return nil
		case mismatch == nil:
			return shell.Refused(fmt.Sprintf("the host key of %s is not accepted (%v); check known_hosts", host.alias, err))
		case len(mismatch.Want) > 0:
			return keyChanged(host.knownAs(), mismatch.Want[0].Filename)
		case host.acceptNew || !host.strict && userTrusts(host, key, ask):
			return rememberKey(host, key)
		default:
			return keyUnknown(host.alias)
		}
	}
	return check, db.HostKeyAlgorithms(addr), nil
}

func userTrusts(host *settings, key ssh.PublicKey, ask func(string, bool) (string, error)) bool {
	if ask == nil {
		return false
	}
	answer, err := ask(fmt.Sprintf("%s is not a known host. Its %s key is %s.\nTrust it (yes/no)? ",
		host.knownAs(), key.Type(), ssh.FingerprintSHA256(key)), true)
	return err == nil && answer == "yes"
}

func rememberKey(host *settings, key ssh.PublicKey) error {
	file := host.userKnownHosts()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return fmt.Errorf("save the host key: %w", err)
	}
	f, err := os.OpenFile(file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("save the host key: %w", err)
	}
	// The leading newline is for a file that lacks its last.
	_, err = fmt.Fprintf(f, "\n%s\n", knownhosts.Line([]string{host.keyAddr()}, key))
	if err = cmp.Or(err, f.Close()); err != nil {
		return fmt.Errorf("save the host key: %w", err)
	}
	return nil
}
