// Package ibnetdiscover parses what ibnetdiscover prints when it has no arguments.
//
// The format is that of out_ca_port, in infiniband-diags/ibnetdiscover.c of github.com/linux-rdma/rdma-core. The output has only
// the links that are up, and only those in the subnet of the port from which the program started.
package ibnetdiscover

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// A FarEnd is the port to which an adapter's port is cabled.
type FarEnd struct {
	Switch bool   // false if the cable goes to a router or to another adapter
	GUID   uint64 // the GUID of its node
	Name   string // its node's description, which may be empty
	Port   int    // as the subnet manager numbers it, which may differ from the label on the switch
	LID    int
	Rate   string // the link's width and speed, such as "4xNDR"
}

// adapterPort matches the line of an adapter's port. The line of a switch's port has no GUID after its first number.
//
//	[1](a1) 	"S-00000000000000b2"[17]		# lid 657 lmc 0 "leaf-1" lid 73 4xNDR
var adapterPort = regexp.MustCompile(`^\[\d+\]\(([[:xdigit:]]+)\)\s+"([SHR])-([[:xdigit:]]+)"\[(\d+)\][^#]*# lid \d+ lmc \d+ "(.*)" lid (\d+) (\S+)`)

// Parse returns the far end of each adapter's port, by the GUID of that port. It skips the lines that it cannot read.
// It leaves out a GUID that is listed with two far ends, because either could be the wrong one.
func Parse(out string) map[uint64]FarEnd {
	ends := map[uint64]FarEnd{}
	var ambiguous []uint64
	for line := range strings.Lines(out) {
		guid, end, ok := parseAdapterPort(line)
		if !ok {
			continue
		}
		if other, seen := ends[guid]; seen && other != end {
			ambiguous = append(ambiguous, guid)
		}
		ends[guid] = end
	}
	for _, guid := range ambiguous {
		delete(ends, guid)
	}
	return ends
}

func parseAdapterPort(line string) (guid uint64, end FarEnd, ok bool) {
	m := adapterPort.FindStringSubmatch(line)
	if m == nil {
		return 0, FarEnd{}, false
	}
	guid, guidErr := strconv.ParseUint(m[1], 16, 64)
	node, nodeErr := strconv.ParseUint(m[3], 16, 64)
	port, portErr := strconv.ParseUint(m[4], 10, 8)
	lid, lidErr := strconv.ParseUint(m[6], 10, 16)
	end = FarEnd{Switch: m[2] == "S", GUID: node, Name: m[5], Port: int(port), LID: int(lid), Rate: m[7]}
	return guid, end, guid != 0 && cmp.Or(guidErr, nodeErr, portErr, lidErr) == nil
}
