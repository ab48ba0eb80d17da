package amdsmi

import (
	"encoding/json"
	"errors"
	"strings"

	"gpuctl/sources/internal/shell"
)

// An object is one GPU's part of a reply. Any value, or whole section, may be the text "N/A".
type object map[string]any

// parse reads an array, or from amd-smi 26 an object that holds one. Warnings may come first.
func parse(out string) ([]object, error) {
	start := strings.Index("\n"+out, "\n[")
	if wrapped := strings.Index(out, `"gpu_data"`); wrapped >= 0 {
		start = wrapped + strings.Index(out[wrapped:], "[")
	}
	var gpus []object
	if start < 0 || json.NewDecoder(strings.NewReader(out[start:])).Decode(&gpus) != nil {
		return nil, errors.New("its reply is not the expected JSON: " + shell.Summary(out))
	}
	return gpus, nil
}

// at follows a dotted path. From ROCm 6.1 a number is wrapped with its unit.
func (o object) at(path string) any {
	var v any = map[string]any(o)
	for key := range strings.SplitSeq(path, ".") {
		section, _ := v.(map[string]any)
		v = section[key]
	}
	if wrapped, ok := v.(map[string]any); ok {
		return wrapped["value"]
	}
	return v
}

func (o object) index() int {
	i, _ := o["gpu"].(float64)
	return int(i)
}

// byIndex reads a reply by the index of each GPU. It is nil for a reply that cannot be read.
func byIndex(out string) map[int]object {
	gpus, err := parse(out)
	if err != nil {
		return nil
	}
	indexed := make(map[int]object, len(gpus))
	for _, g := range gpus {
		indexed[g.index()] = g
	}
	return indexed
}
