package linux

import (
	"strconv"
	"strings"
)

// maxUnicastLID is the highest LID that a port can have. A port that has none shows 0 or 0xffff.
const maxUnicastLID = 0xbfff

// A PortAddress identifies a port to the fabric's tools. A number that is 0 is not known, or does not apply.
type PortAddress struct {
	Name      string // such as "mlx5_0/1"
	LinkLayer string // from link_layer
	State     string // from state, such as "ACTIVE" or "DOWN"

	AdapterGUID uint64 // from the device's node_guid
	GUID        uint64 // the last 64 bits of gids/0
	LID         int    // from lid
}

// AddressFiles returns the patterns, under [InfiniBand], of the files that [ParseAddresses] reads.
func AddressFiles() []string {
	return []string{"*/node_guid", "*/ports/*/state", "*/ports/*/link_layer", "*/ports/*/lid", "*/ports/*/gids/0"}
}

// ParseAddresses reads lines of PATH:VALUE, as [ParsePorts] does. Only an InfiniBand port has a GUID and a LID of its own.
func ParseAddresses(out string) []PortAddress {
	values, ports := splitPorts(out)
	var addresses []PortAddress
	for _, p := range ports {
		_, state, _ := strings.Cut(values[p.dir+"state"], ": ")
		a := PortAddress{
			Name: p.device + "/" + strconv.Itoa(p.number), LinkLayer: values[p.dir+"link_layer"], State: state,
			AdapterGUID: parseGUID(values[p.device+"/node_guid"]),
		}
		if a.LinkLayer == "InfiniBand" {
			a.GUID = parseGUID(values[p.dir+"gids/0"])
			if lid, err := strconv.ParseUint(values[p.dir+"lid"], 0, 16); err == nil && lid <= maxUnicastLID {
				a.LID = int(lid)
			}
		}
		addresses = append(addresses, a)
	}
	return addresses
}

// parseGUID reads a GUID such as "0002:c903:0000:00a1", or the one at the end of a GID. It returns 0 for anything else.
func parseGUID(text string) uint64 {
	const guidDigits = 16
	digits := strings.ReplaceAll(text, ":", "")
	if len(digits) != guidDigits && len(digits) != 2*guidDigits {
		return 0
	}
	guid, err := strconv.ParseUint(digits[len(digits)-guidDigits:], 16, 64)
	if err != nil {
		return 0
	}
	return guid
}
