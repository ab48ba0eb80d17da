package sshconn

import (
	"fmt"

	"gpuctl/sources/internal/shell"
)

// Both ways of connecting fail in these words, each with the cause and the fix.

func unreachable(target, cause string) error {
	return fmt.Errorf("cannot reach %s (%s); check the name, the network and that `ssh %[1]s` works", target, cause)
}

func loginRefused(target, cause string) error {
	return shell.Refused(fmt.Sprintf("%s refused the login (%s); check the user and keys with `ssh %[1]s`", target, cause))
}

func keyUnknown(target string) error {
	return shell.Refused(fmt.Sprintf("the host key of %s is not in known_hosts; run `ssh %[1]s` once and check its fingerprint", target))
}

func keyChanged(name, knownHosts string) error {
	return shell.Refused(fmt.Sprintf("the host key of %s has changed, which may be an attack; "+
		"if its administrators confirm a new key, run `%s`", name, shell.Join("ssh-keygen", "-f", knownHosts, "-R", name)))
}

func keyLocked(file, cause string) error {
	return shell.Refused(fmt.Sprintf("cannot use the key %s (%s); add it to the agent with ssh-add", file, cause))
}
