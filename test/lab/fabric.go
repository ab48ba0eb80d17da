package lab

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"gpuctl/test/expect"
)

// ibnetdiscover stands in for the real program, whose format it follows. Like that one, it needs root and leaves out a port that is down.
const ibnetdiscover = `#!/bin/sh
[ "$(id -u)" = 0 ] || { echo "ibnetdiscover: iberror: failed: discover failed" >&2; exit 255; }
printf '#\n# Topology file: generated on %%s\n#\n' "$(date)"
for rail in 0 1; do
	device=/sys/class/infiniband/mlx5_$rail
	! grep -q DOWN $device/ports/1/state || continue
	guid=$(tr -d : <$device/node_guid)
	printf '\nvendid=0x2c9\ndevid=0x1021\ncaguid=0x%%x\nCa\t1 "H-%%s"\t\t# "%[1]s mlx5_%%d"\n' "0x$guid" "$guid" $rail
	printf '[1](%%x) \t"S-0002c903ffff000%%d"[%[2]d]\t\t# lid %%d lmc 0 "leaf-%%d" lid %%d 4xNDR\n' \
		"0x$guid" $rail "$(cat $device/ports/1/lid)" $rail $((rail + 1))
done
`

// InstallFabricTools gives a node's ports their addresses, and installs a stand-in for ibnetdiscover there, until the test ends.
//
// On the Nth node, mlx5_R has the GUID 0x0002c903000N000R and the LID 10×N+R. It is cabled to port N of the switch "leaf-R".
func (l *Lab) InstallFabricTools(t testing.TB, node string) {
	t.Helper()
	install := func(name, text string, mode os.FileMode) {
		name = "nodes/" + node + "/" + name
		expect.OK(t, l.write(name, text, mode))
		t.Cleanup(func() { expect.OK(t, os.RemoveAll(l.Path(name))) })
	}
	number := slices.Index(l.Nodes, node) + 1
	for rail := range 2 {
		device, guid := fmt.Sprintf("sys/class/infiniband/mlx5_%d/", rail), fmt.Sprintf("0002:c903:%04x:%04x\n", number, rail)
		install(device+"node_guid", guid, 0o644)
		install(device+"ports/1/gids/0", "fe80:0000:0000:0000:"+guid, 0o644)
		install(device+"ports/1/lid", fmt.Sprintf("%#x\n", 10*number+rail), 0o644)
	}
	install("bin/ibnetdiscover", fmt.Sprintf(ibnetdiscover, node, number), 0o755)
}
