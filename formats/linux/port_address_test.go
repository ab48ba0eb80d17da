package linux_test

import (
	"testing"

	"gpuctl/formats/linux"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

const addressFiles = `mlx5_0/node_guid:0002:c903:0000:00a0
mlx5_0/ports/1/state:4: ACTIVE
mlx5_0/ports/1/link_layer:InfiniBand
mlx5_0/ports/1/lid:0x291
mlx5_0/ports/1/gids/0:fe80:0000:0000:0000:0002:c903:0000:00a1
mlx5_0/ports/2/state:1: DOWN
mlx5_0/ports/2/link_layer:InfiniBand
mlx5_0/ports/2/lid:0xffff
mlx5_0/ports/2/gids/0:fe80:0000:0000:0000:0002:c903
mlx5_1/ports/1/state:4: ACTIVE
mlx5_1/ports/1/link_layer:Ethernet
mlx5_1/ports/1/gids/0:fe80:0000:0000:0000:0202:c9ff:fe00:00b1
mlx5_2/ports/1/state:4: ACTIVE
mlx5_2/device/physfn
`

func TestParseAddresses(t *testing.T) {
	expect.Equal(t, linux.ParseAddresses(addressFiles), []linux.PortAddress{
		{Name: "mlx5_0/1", LinkLayer: "InfiniBand", State: "ACTIVE", AdapterGUID: 0x0002c903000000a0, GUID: 0x0002c903000000a1, LID: 657},
		{Name: "mlx5_0/2", LinkLayer: "InfiniBand", State: "DOWN", AdapterGUID: 0x0002c903000000a0},
		{Name: "mlx5_1/1", LinkLayer: "Ethernet", State: "ACTIVE"},
	})
}

func FuzzParseAddresses(f *testing.F) {
	clustertest.FuzzText(f, func(t *testing.T, out string) {
		for _, a := range linux.ParseAddresses(out) {
			if a.LinkLayer != "InfiniBand" && (a.LID != 0 || a.GUID != 0) || a.LID < 0 || a.LID >= 0xc000 {
				t.Errorf("%+v has an address that it cannot have", a)
			}
		}
	}, addressFiles)
}
