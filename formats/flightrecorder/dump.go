// Package flightrecorder reads the dumps of PyTorch's flight recorder, and finds the ranks that the others wait for.
// The format is defined in torch/csrc/distributed/c10d/FlightRecorderDetail.hpp. docs/jobs/failures.md gives the reasoning.
package flightrecorder

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"strconv"
	"time"
	"unique"

	"gpuctl/formats/limit"
	"gpuctl/formats/pickle"
)

// MaxBytes limits one dump. PyTorch's default of 2,000 entries takes about 1 MB.
const MaxBytes limit.Bytes = 64 << 20

// maxRanks limits a rank's number, so that a date in a file's name is not taken for a rank.
const maxRanks = 1 << 20

// A Dump is what the analysis needs of one rank's file.
type Dump struct {
	Rank    int
	Written time.Time // the file's modification time; zero if it is unknown

	members  map[string]unique.Handle[string] // by group, its ranks as PyTorch prints them; most dumps have the same long lists
	progress map[string]progress              // by group
	open     []operation                      // issued and not finished, oldest first
	retired  []operation                      // the latest that ended with no record of success, oldest first
	latest   time.Time                        // when the last operation was issued
}

// progress holds the numbers of the last collectives that a rank issued and finished in one group.
type progress struct {
	issued, finished int64
	proven           int64 // the last that needs every member and that the GPU completed
}

var rankInName = regexp.MustCompile(`(\d+)(\.(json|pkl|pickle))?$`)

// Prefix returns the part of a dump's path that comes before its rank, or "" if its name does not end with a rank.
func Prefix(name string) string {
	at := rankInName.FindStringSubmatchIndex(name)
	if at == nil {
		return ""
	}
	if rank, _ := strconv.Atoi(name[at[2]:at[3]]); rank >= maxRanks { // a number that is too large gives the largest int
		return ""
	}
	return name[:at[0]]
}

// Looks reports whether a file that begins with head may be a dump. It needs the first 256 bytes.
func Looks(head []byte) bool {
	head = trimmed(head)
	has := func(key string) bool { return bytes.Contains(head, []byte(key)) }
	switch {
	case bytes.HasPrefix(head, []byte{0x80}):
		return has("pg_config") || has("version") && has("entries")
	case bytes.HasPrefix(head, []byte("{")):
		return has(`"comm_lib_version"`) || has(`"pg_config"`) || has(`"nccl_comm_state"`) || has(`"entries"`) && (has(`_seq_id"`) || has(`"record_id"`))
	}
	return false
}

func trimmed(data []byte) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\ufeff")), " \t\r\n")
}

// Parse reads a dump in either form, pickle or JSON. A dump does not hold its own rank, so that comes from the end of its name.
func Parse(name string, data []byte, written time.Time) (*Dump, error) {
	rank := maxRanks
	if m := rankInName.FindStringSubmatch(path.Base(name)); m != nil {
		rank, _ = strconv.Atoi(m[1]) // a number that is too large gives the largest int
	}
	if rank >= maxRanks {
		return nil, errors.New("its name does not end with its rank, as in comm_lib_trace_rank_3")
	}
	root, err := decode(data)
	if err != nil {
		return nil, err
	}
	if root["version"] == nil || root["entries"] == nil && root["pg_config"] == nil {
		return nil, errors.New("it is not a flight-recorder dump")
	}
	d := &Dump{Rank: rank, Written: written, members: map[string]unique.Handle[string]{}, progress: map[string]progress{}}
	for group, config := range dict(root["pg_config"]) {
		if ranks := text(dict(config)["ranks"]); len(ranks) > len("[]") { // gloo leaves the list empty
			d.members[group] = unique.Make(ranks)
		}
	}
	var ops []operation
	for _, entry := range list(root["entries"]) {
		ops = append(ops, readOperation(dict(entry)))
	}
	d.summarise(ops, dict(root["pg_status"]))
	return d, nil
}

func decode(data []byte) (map[string]any, error) {
	if limit.Bytes(len(data)) > MaxBytes {
		return nil, MaxBytes.Err()
	}
	if !bytes.HasPrefix(trimmed(data), []byte("{")) {
		root, err := pickle.Decode(data)
		return dict(root), err
	}
	var root map[string]any
	decoder := json.NewDecoder(bytes.NewReader(trimmed(data)))
	decoder.UseNumber()
	err := decoder.Decode(&root)
	return root, err
}

// These return the zero value for a value of another type.

func dict(v any) map[string]any {
	m, _ := v.(map[string]any)
	return m
}

func list(v any) []any {
	if l, ok := v.(*pickle.List); ok {
		return l.Items
	}
	items, _ := v.([]any)
	return items
}

func text(v any) string {
	s, _ := v.(string)
	return s
}

// number also reads a number in a string, which is how the JSON form has a group's status.
func number(v any) int64 {
	if n, ok := v.(int64); ok {
		return n
	}
	digits, _ := v.(json.Number)
	n, _ := strconv.ParseInt(cmp.Or(string(digits), text(v)), 10, 64)
	return n
}
