package workshop

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"gpuctl/internal/connect"
)

// listenAddress completes what the user typed. Only a host that they name can open the workshop to other machines.
func listenAddress(typed string) (string, error) {
	address := typed
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, splitErr := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil {
		return "", connect.Usagef("--listen needs a port such as 2222, or an address such as 0.0.0.0:2222, not %q", typed)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// guestAddresses returns the addresses at which guests can reach a listener. For a wildcard, those are this machine's own.
func guestAddresses(listening net.IP) []string {
	if !listening.IsUnspecified() {
		return []string{listening.String()}
	}
	var addresses []string
	all, _ := net.InterfaceAddrs() // without them, the host gets a placeholder
	for _, a := range all {
		if network, ok := a.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			addresses = append(addresses, network.IP.String())
		}
	}
	if addresses == nil {
		return []string{"THIS-MACHINE"}
	}
	return addresses
}
