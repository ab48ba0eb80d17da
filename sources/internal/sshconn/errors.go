package sshconn

import (
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// Both the OpenSSH and the native client return these errors. Each gives the cause and the fix.

type unreachableError struct{ target, cause string }

func (e *unreachableError) Error() string {
	return fmt.Sprintf("cannot reach %s (%s); check the name, the network and that `ssh %[1]s` works", e.target, e.cause)
}

func unreachable(target, cause string) error { return &unreachableError{target, cause} }

// hungUpCause explains a hang-up during login. sshd gives no other sign when PAM rejects an account.
const hungUpCause = "it hung up during the login; the account may be locked, expired or not allowed there"

type refusedError struct{ target, cause string }

func (e *refusedError) Error() string {
	return fmt.Sprintf("%s refused the login (%s); check the user and keys with `ssh %[1]s`", e.target, e.cause)
}

func (e *refusedError) Is(target error) bool { return target == shell.ErrRefused }

func loginRefused(target, cause string) error { return &refusedError{target, cause} }

// afterDrop rewords the error for a reconnection. It does not blame the keys, because they worked before.
func (e *refusedError) afterDrop() error {
	return shell.Refused(fmt.Sprintf("the connection dropped, and %s refused the login without a prompt (%s)", e.target, e.cause))
}

func unansweredPrompt(target, question string) error {
	return loginRefused(target, fmt.Sprintf("it asks %q, and nobody can answer", strings.TrimSpace(question)))
}

func keyRevoked(target string) error {
	return shell.Refused(fmt.Sprintf("the host key of %s is revoked in known_hosts, which may be an attack; tell its administrators", target))
}

func keyUnknown(target string) error {
	return cluster.Marked(shell.ErrUnknownKey, fmt.Sprintf("the host key of %s is not in known_hosts; run `ssh %[1]s` once and check its fingerprint", target))
}

// tunnelError wraps sshd's reason for refusing a tunnel. It recognizes the messages of getaddrinfo for a name that does not resolve.
func tunnelError(addr string, err error) error {
	err = fmt.Errorf("tunnel to %s: %w", addr, err)
	for _, words := range []string{"not known", "name resolution", "No address associated", "does not resolve"} {
		if strings.Contains(err.Error(), words) {
			return cluster.Marked(shell.ErrUnknownName, err.Error())
		}
	}
	return err
}

func keyChanged(name, knownHosts string) error {
	return shell.Refused(fmt.Sprintf("the host key of %s has changed, which may be an attack; "+
		"if its administrators confirm a new key, run `%s`", name, shell.Join("ssh-keygen", "-f", knownHosts, "-R", name)))
}

func keyLocked(file, cause string) error {
	return shell.Refused(fmt.Sprintf("cannot use the key %s (%s); add it to the agent with ssh-add", file, cause))
}
