package accept

import (
	"os"
	"path/filepath"
	"testing"

	"gpuctl/internal/expect"
)

func TestNamesMatchByWholeParts(t *testing.T) {
	expect.Equal(t, []bool{sameModel("h100", "NVIDIA H100 80GB HBM3"), sameModel("A100 80GB", "NVIDIA A100-SXM4-80GB"), sameModel("H20", "NVIDIA H200")}, []bool{true, true, false})
	expect.Equal(t, []bool{sameVersion("580", "580.65.06"), sameVersion("580.60", "580.60"), sameVersion("580.6", "580.65.06")}, []bool{true, true, false})
}

func TestAnOrderIsReadAsWritten(t *testing.T) {
	load := func(text string) (*Order, error) {
		path := filepath.Join(t.TempDir(), "order.yaml")
		expect.OK(t, os.WriteFile(path, []byte(text), 0o600))
		o, _, err := Load(path)
		return o, err
	}
	o, err := load("versions: {driver: 580.60}")
	expect.OK(t, err)
	expect.Equal(t, o.Versions.Driver, "580.60") // not the number 580.6
	for text, why := range map[string]string{"": "expects nothing", "versions: {driver: }": "versions.driver has no value", "gpus: {cuont: 8}": "did you mean gpus.count?", "nodes: n[1-\ngpus: {count: 8}": "unbalanced"} {
		_, err := load(text)
		expect.Fails(t, err, why)
	}
}
