package ibnetdiscover_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gpuctl/formats/ibnetdiscover"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

const topology = `Switch	65 "S-00000000000000b2"		# "leaf "1" # a" enhanced port 0 lid 73 lmc 0
[17]	"H-00000000000000a0"[1](a1) 		# "n1 mlx5_0" lid 657 4xNDR

Ca	2 "H-00000000000000a0"		# "n1 mlx5_0"
[1](a1) 	"S-00000000000000b2"[17]		# lid 657 lmc 0 "leaf "1" # a" lid 73 4xNDR
[2](a2) 	"H-00000000000000c0"[1] (c1) 		# lid 2 lmc 0 "" lid 3 1xSDR

Ca	1 "H-00000000000000d0"		# "has the GUID of the next"
[1](d1) 	"S-00000000000000b2"[18]		# lid 4 lmc 0 "leaf" lid 73 4xNDR
Ca	1 "H-00000000000000d0"		# "has the GUID of the last"
[1](d1) 	"S-00000000000000b2"[19]		# lid 5 lmc 0 "leaf" lid 73 4xNDR

Ca	1 "H-00000000000000e0"		# "cut short"
[1](e1) 	"S-00000000000000b2"[20]		# lid 6 lmc 0 "leaf" lid 7`

func TestParse(t *testing.T) {
	expect.Equal(t, ibnetdiscover.Parse(topology), map[uint64]ibnetdiscover.FarEnd{
		0xa1: {Switch: true, GUID: 0xb2, Name: `leaf "1" # a`, Port: 17, LID: 73, Rate: "4xNDR"},
		0xa2: {GUID: 0xc0, Port: 1, LID: 3, Rate: "1xSDR"},
	})
}

// The output lists each link from both ends. Parse reads the adapters' lines, so the switches' lines can check it.
func TestAgreesWithTheSwitchesOfARealFabric(t *testing.T) {
	switchLine := regexp.MustCompile(`^Switch\t\d+ "S-(\w+)"\t\t# "(.*)" \w+ port 0 lid (\d+)`)
	portLine := regexp.MustCompile(`^\[(\d+)\]\t"H-\w+"\[\d+\]\((\w+)\).* (\S+)\n`)
	clustertest.EachSample(t, "fleet/fabric/ibnetdiscover-*", func(t *testing.T, s clustertest.Sample) {
		got, want := map[string]string{}, map[string]string{}
		for guid, end := range ibnetdiscover.Parse(s.Text) {
			got[strconv.FormatUint(guid, 16)] = fmt.Sprintf("%016x %s %d %d %s", end.GUID, end.Name, end.LID, end.Port, end.Rate)
		}
		var name string
		for line := range strings.Lines(s.Text) {
			if m := switchLine.FindStringSubmatch(line); m != nil {
				name = strings.Join(m[1:], " ")
			}
			if m := portLine.FindStringSubmatch(line); m != nil {
				want[m[2]] = name + " " + m[1] + " " + m[3]
			}
		}
		t.Log(len(got), "links")
		expect.Equal(t, got, want)
		expect.Equal(t, len(got), strings.Count(s.Text, "\n[1]("))
	})
}

func FuzzParse(f *testing.F) {
	clustertest.FuzzText(f, func(t *testing.T, out string) {
		for guid, end := range ibnetdiscover.Parse(out) {
			expect.Contains(t, strings.ToLower(out), strconv.FormatUint(guid, 16)+")", strconv.Itoa(end.Port)+"]")
			expect.Contains(t, out, `"`+end.Name+`"`)
		}
	}, topology)
}
