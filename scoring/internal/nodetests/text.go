package nodetests

import (
	"regexp"
	"strings"
)

// oneLine makes a tool's message short enough for a cell of a table.
func oneLine(text string) string {
	const maxBytes = 200
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	return text
}

// lastLine returns the last line that is not blank.
func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return oneLine(text[strings.LastIndexByte(text, '\n')+1:])
}

// because returns a colon and the last line of a tool's output, or "" if the tool printed nothing.
func because(text string) string {
	if line := lastLine(text); line != "" {
		return ": " + line
	}
	return ""
}

// hardwareError matches the line of a CUDA error that only hardware can cause: an uncorrectable ECC or NVLink error.
var hardwareError = regexp.MustCompile(`(?im)^.*uncorrectable.*$`)
