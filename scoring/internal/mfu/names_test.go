package mfu

import (
	"testing"

	"gpuctl/internal/expect"
)

func TestNamesThatShareAPartStayApart(t *testing.T) {
	for name, want := range map[string]float64{
		"NVIDIA H20": 148, "H20": 148, "NVIDIA H200": 989.5, "nvidia h200 nvl": 835.5, "GH200": 989.5,
		"A10": 125, "A100": 312, "a100 pcie": 312, "A100-SXM4-80GB": 312, "L4": 121, "L40": 181.05, "L40S": 362.05,
		"B200": 2250, "GB200": 2500, "A40": 149.7, "T4": 65, "V100S": 130, "RTX 4090": 165.2, "MI300X": 1307.4,
		"h100-sxm": 989.5, "H100 SXM": 989.5, " h100_pcie ": 756, "H100 80GB HBM3": 989.5,
	} {
		peak, err := findPeak(name, "")
		expect.OK(t, err)
		expect.Equal(t, []any{name, peak.TFLOPS}, []any{name, want})
	}
}

func TestEveryKeyFindsItself(t *testing.T) {
	for _, want := range peaks() {
		peak, err := findPeak(want.Key, "")
		expect.OK(t, err)
		expect.Equal(t, peak.Key, want.Key)
	}
}

func TestAnUnknownGPUHasNoPeak(t *testing.T) {
	for _, name := range []string{"", "-", "NVIDIA", "NVIDIA A10G", "A10G", "NVIDIA RTX A4000", "T400", "H1", "RTX", "RTX 6000", "MI250", "a100_1g.5gb", "NVIDIA H100", "NVIDIA A100"} {
		_, err := findPeak(name, "")
		expect.Fails(t, err, "--peak-tflops")
	}
}

func TestAnAmbiguousNameListsTheChoices(t *testing.T) {
	for name, choices := range map[string]string{
		"H100": "h100-nvl, h100-pcie or h100-sxm", "H200": "h200-nvl or h200-sxm", "V100": "v100-pcie or v100-sxm",
		"NVIDIA H100 SXM": "if it is h100-sxm",
	} {
		_, err := findPeak(name, "")
		expect.Fails(t, err, choices)
	}
}
