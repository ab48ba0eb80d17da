package nodetests

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"gpuctl/scoring/internal/mfu"
)

// publishedTSV lists published speeds by hardware, in the unit of each test's result. A GPU has its key in mfu's peaks.tsv.
// It has only hardware whose speed does not depend on how a vendor wires the node, so it has no PCIe cards.
//
// The figures are the lowest speeds that Azure's health checks accept, in https://github.com/Azure/azurehpc-health-checks at
// commit 0e0a1ac. The last column names the file. Where its GPU nodes differ for the same hardware, the table has the lowest figure.
//
//go:embed published.tsv
var publishedTSV string

// publishedFor returns the published speed of a test on some hardware. It is zero if there is none.
func publishedFor(test, hardware string) reference {
	for line := range strings.Lines(publishedTSV) {
		if cells := strings.Split(line, "\t"); cells[0] == test && cells[1] == hardware {
			value, _ := strconv.ParseFloat(cells[2], 64) // a test checks the table
			return reference{value, cells[3]}
		}
	}
	return reference{}
}

// gpuHardware returns the table's name for a node's GPUs.
func gpuHardware(count int, model string) string {
	// These models share a key with a GPU that has faster NVLinks.
	if strings.Contains(model, "A800") || strings.Contains(model, "SXM-64GB") {
		return ""
	}
	peak, _ := mfu.PeakOf(model)
	return fmt.Sprintf("%d x %s", count, peak.Key)
}
