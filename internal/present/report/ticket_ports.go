package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/formats/ibnetdiscover"
	"gpuctl/formats/linux"
	"gpuctl/scoring"
)

// writePortAddresses identifies each port and its far end. It lists the healthy ports too, because a fault that comes and goes
// may not show when the ticket is written. n may be nil.
func writePortAddresses(d *document, n *scoring.Node, files map[string]string) {
	var links []*scoring.Port
	if n != nil {
		links = n.Links
	}
	addresses := linux.ParseAddresses(files[cluster.PortsOutput])
	if len(addresses) == 0 && len(links) == 0 {
		return
	}
	d.heading("Port addresses, when the evidence was collected")
	if len(addresses) == 0 {
		d.line("They were not collected. Run ibstat on the node.")
		return
	}
	topology := files[cluster.FabricOutput]
	ends := ibnetdiscover.Parse(topology)
	for _, p := range addresses {
		d.field("Port", strings.Join([]string{p.Name, cmp.Or(p.LinkLayer, "unknown link layer"), cmp.Or(p.State, "unknown state")}, ", "))
		if at := slices.IndexFunc(links, func(l *scoring.Port) bool { return l.Name() == p.Name }); at >= 0 {
			d.field("  fault", links[at].Problem())
		}
		d.field("  adapter", "GUID "+guidText(p.AdapterGUID))
		if p.LinkLayer == "InfiniBand" {
			d.field("  port", "GUID "+guidText(p.GUID)+", "+lidText(p.LID))
			d.field("  far end", describeFarEnd(p, ends, topology != ""))
		}
	}
	for _, l := range links {
		if !slices.ContainsFunc(addresses, func(p linux.PortAddress) bool { return p.Name == l.Name() }) {
			d.field("Port", l.Name()+" was not listed in sysfs, so its addresses are unknown")
		}
	}
}

// describeFarEnd never infers a far end from the neighbouring ports: a wrong one would have someone pull a working cable.
func describeFarEnd(p linux.PortAddress, ends map[uint64]ibnetdiscover.FarEnd, discovered bool) string {
	switch end, listed := ends[p.GUID]; {
	case listed:
		kind := "device"
		if end.Switch {
			kind = "switch"
		}
		return fmt.Sprintf(`port %d of the %s "%s", GUID %s, %s; the link is %s`, end.Port, kind, end.Name, guidText(end.GUID), lidText(end.LID), end.Rate)
	case p.State == "DOWN":
		return "unknown: the port is down, and ibnetdiscover lists only links that are up. See the cable's label or the cabling plan."
	case !discovered:
		return "unknown: ibnetdiscover is not installed, is not allowed, or failed."
	case p.GUID == 0:
		return "unknown: the port's GUID could not be read."
	default:
		return "unknown: ibnetdiscover gave no far end for this port. It sees only one subnet, and this port may be in another."
	}
}

func guidText(guid uint64) string {
	if guid == 0 {
		return "unknown"
	}
	return fmt.Sprintf("0x%016x", guid)
}

func lidText(lid int) string {
	if lid == 0 {
		return "no known LID"
	}
	return "LID " + strconv.Itoa(lid)
}
