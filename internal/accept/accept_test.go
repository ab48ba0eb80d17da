package accept

import (
	"testing"

	"gpuctl/internal/expect"
	"gpuctl/internal/yamlfile/yamltest"
)

func TestNamesMatchByWholeParts(t *testing.T) {
	expect.Equal(t, []bool{sameModel("h100", "NVIDIA H100 80GB HBM3"), sameModel("A100 80GB", "NVIDIA A100-SXM4-80GB"), sameModel("H20", "NVIDIA H200")}, []bool{true, true, false})
	expect.Equal(t, []bool{sameVersion("580", "580.65.06"), sameVersion("580.60", "580.60"), sameVersion("580.6", "580.65.06")}, []bool{true, true, false})
}

const savedOrder = `nodes: gpu[01-04]
gpus:
  model: "H100 80GB"
  count: 8
fabric: {rails: 8, rate_gbps: 400}
versions:
  driver: 580.60
`

func loadOrder(path string) (*Order, error) {
	o, _, err := Load(path)
	return o, err
}

func TestAnOrderReadsTheSameHoweverItWasSaved(t *testing.T) {
	yamltest.HoweverSaved(t, savedOrder, loadOrder)
	expect.Equal(t, sameModel("H100\u00a080GB", "NVIDIA H100 80GB HBM3"), true)
}

func TestAnOrderIsReadAsWritten(t *testing.T) {
	load := func(text string) (*Order, error) { return loadOrder(yamltest.Save(t, text)) }
	o, err := load("versions: {driver: 580.60}")
	expect.OK(t, err)
	expect.Equal(t, o.Versions.Driver, "580.60") // not the number 580.6
	for text, why := range map[string]string{"": "expects nothing", "versions: {driver: }": "versions.driver has no value", "gpus: {cuont: 8}": "did you mean gpus.count?", "nodes: n[1-\ngpus: {count: 8}": "unbalanced"} {
		_, err := load(text)
		expect.Fails(t, err, why)
	}
}
