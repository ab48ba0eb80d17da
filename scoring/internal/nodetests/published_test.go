package nodetests

import (
	"slices"
	"strings"
	"testing"
)

func TestEachPublishedFigureIsANumberWithASource(t *testing.T) {
	for _, line := range slices.Collect(strings.Lines(publishedTSV))[1:] {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		if len(cells) != 5 || publishedFor(cells[0], cells[1]).value <= 0 {
			t.Errorf("bad row %q", line)
		}
	}
}
