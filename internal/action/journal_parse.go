package action

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gpuctl/cluster"
)

// A record joins an intent and its outcome, for one node, job or finding.
type record struct {
	intent        *entry
	before, after entryNode // after is zero if no outcome is recorded
}

// A rawEntry is an entry and its line, which may have fields that this version does not know.
type rawEntry struct {
	*entry
	line json.RawMessage
}

// A parser turns the journal's lines into records.
type parser struct {
	records  []record   // in the order of the file
	entries  []rawEntry // in the order of the file
	byKey    map[entryKey]*entry
	pending  map[[3]string]int // the index of each record that has no outcome yet, by ID, node and workload
	lines    int
	problems []string // one for each line that was skipped
}

// parse reads complete lines, and returns the number of bytes in them. If toEnd is set, it also parses an unfinished last line.
func (p *parser) parse(r io.Reader, toEnd bool) (read int64, err error) {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadBytes('\n')
		if err == nil || toEnd && len(line) > 0 {
			read += int64(len(line))
			p.parseLine(line)
		}
		if errors.Is(err, io.EOF) {
			return read, nil
		} else if err != nil {
			return read, err
		}
	}
}

func (p *parser) parseLine(line []byte) {
	p.lines++
	e := new(entry)
	err := json.Unmarshal(line, e)
	switch {
	case len(bytes.TrimSpace(line)) == 0:
	case e.Version > journalVersion:
		p.problems = append(p.problems, fmt.Sprintf("line %d is from a newer gpuctl (format %d); upgrade to read it", p.lines, e.Version))
	case err != nil || e.Version == 0:
		p.problems = append(p.problems, fmt.Sprintf("line %d is damaged, and was skipped", p.lines))
	case e.ID != "" && p.byKey[e.key()] != nil: // two processes imported it at the same time
	default:
		p.addEntry(rawEntry{e, bytes.TrimSpace(line)})
	}
}

func (p *parser) addEntry(raw rawEntry) {
	e := raw.entry
	if p.byKey == nil {
		p.byKey = map[entryKey]*entry{}
	}
	p.byKey[e.key()] = e
	p.entries = append(p.entries, raw)
	switch {
	case e.Finding != nil || e.About != nil:
		p.records = append(p.records, record{intent: e})
	case e.Job != nil:
		p.add(e, *e.Job)
	default:
		for _, n := range e.Nodes {
			p.add(e, n)
		}
	}
}

func (p *parser) add(e *entry, n entryNode) {
	key := [3]string{e.ID, n.Name, n.Workload}
	if at, ok := p.pending[key]; ok && e.Phase != phaseIntent {
		p.records[at].after = n
		delete(p.pending, key)
	} else if e.Phase == phaseIntent {
		if p.pending == nil {
			p.pending = map[[3]string]int{}
		}
		p.pending[key] = len(p.records)
		p.records = append(p.records, record{intent: e, before: n})
	}
}

// inOrder returns a copy of the records, oldest first. An entry that was copied late takes its place by its time.
//
// Clocks can be wrong, but no entry was made after it or a later line was written. With that limit on each time, the entries
// that were made here always keep the order of the file.
func (p *parser) inOrder() []record {
	made := make(map[*entry]time.Time, len(p.entries))
	var limit time.Time
	for i, e := range slices.Backward(p.entries) {
		if i == len(p.entries)-1 || e.written().Before(limit) {
			limit = e.written()
		}
		made[e.entry] = limit
		if e.Time.Before(limit) {
			made[e.entry] = e.Time
		}
	}
	records := slices.Clone(p.records)
	slices.SortStableFunc(records, func(a, b record) int { return made[a.intent].Compare(made[b.intent]) })
	return records
}

func (p *parser) toModel() []cluster.JournalRecord {
	all := make([]cluster.JournalRecord, len(p.records))
	for i, r := range p.inOrder() {
		all[i] = r.toModel()
	}
	return all
}
