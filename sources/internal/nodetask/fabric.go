package nodetask

import (
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/sources/internal/shell"
)

// mayQueryFabric succeeds if the login can send management datagrams, as ibnetdiscover does, without root.
const mayQueryFabric = "[ -w /dev/infiniband/umad0 ]"

// readAddresses fails if the node has no port. A file that cannot be read costs only its own line.
const readAddresses = `cd %s || exit
ls -d %s 2>/dev/null
timeout -k 2 20 grep -s -H . %s | grep .`

// discoverFabric does nothing on a node without InfiniBand.
const discoverFabric = `program=$(command -v ibnetdiscover) || exit 127
timeout -k 2 20 grep -q -s InfiniBand ` + linux.InfiniBand + `/*/ports/*/link_layer || exit
if ` + mayQueryFabric + `; then sudo=; fi
timeout -k 5 60 $sudo "$program"`

// addFabric adds the commands that identify the node's ports and their far ends.
func addFabric(s *shell.Script) {
	s.Add(cluster.PortsOutput, fmt.Sprintf(readAddresses, linux.InfiniBand, linux.VirtualFunction, strings.Join(linux.AddressFiles(), " ")))
	s.Add(cluster.FabricOutput, discoverFabric)
}
