package drain

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

// journalVersion is the format's. docs/draining.md describes it.
const journalVersion = 1

// An entry is one line of the journal. Each action has an intent, written
// before anything is sent, and then an outcome with the same id.
type entry struct {
	Version  int         `json:"version"`
	ID       string      `json:"id"`
	Phase    string      `json:"phase"`
	Time     time.Time   `json:"time"`
	Cluster  string      `json:"cluster,omitempty"`
	User     string      `json:"user,omitempty"`
	Action   string      `json:"action,omitempty"`
	Reason   string      `json:"reason,omitempty"`
	Commands []string    `json:"commands,omitempty"`
	Nodes    []entryNode `json:"nodes"`
}

// An entryNode is a node before the action in an intent, and after it in an outcome.
type entryNode struct {
	Name     string    `json:"name"`
	State    string    `json:"state,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	ReasonBy string    `json:"reason_by,omitempty"`
	ReasonAt time.Time `json:"reason_at,omitzero"`
	Result   string    `json:"result,omitempty"`
	Detail   string    `json:"detail,omitempty"`
}

func newEntryNode(name string, s cluster.Standing) entryNode {
	return entryNode{Name: name, State: s.Native, Reason: s.Reason, ReasonBy: s.ReasonBy, ReasonAt: s.ReasonAt.UTC()}
}

func newEntry(plan cluster.Plan, user string, at time.Time) entry {
	e := entry{
		Version: journalVersion, ID: rand.Text()[:16], Phase: "intent", Time: at.UTC(),
		Cluster: plan.Cluster, User: user, Action: string(plan.Action), Reason: plan.Reason, Commands: plan.Commands,
	}
	for _, c := range plan.Changes {
		e.Nodes = append(e.Nodes, newEntryNode(c.Node, c.Before))
	}
	return e
}

func (e entry) outcome(results []cluster.Result, at time.Time) entry {
	outcome := entry{Version: journalVersion, ID: e.ID, Phase: "outcome", Time: at.UTC()}
	for _, r := range results {
		n := newEntryNode(r.Node, r.After)
		n.Result, n.Detail = string(r.Effect), r.Detail
		outcome.Nodes = append(outcome.Nodes, n)
	}
	return outcome
}

// A Journal is an append-only file of JSON lines, private to its owner.
// Several gpuctls may share one. A nil Journal keeps nothing, which is the demo's.
type Journal struct{ Path string }

func (j *Journal) append(e entry) error {
	if j == nil {
		return nil
	}
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(j.Path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(j.Path, os.O_APPEND|os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if endsMidLine(f) { // after a crash or a full disk
		line = append([]byte{'\n'}, line...)
	}
	_, err = f.Write(append(line, '\n'))
	return cmp.Or(err, f.Sync(), f.Close())
}

func endsMidLine(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	last := []byte{'\n'}
	_, _ = f.ReadAt(last, info.Size()-1) // an empty file leaves it as it is
	return last[0] != '\n'
}

// Read returns the records, oldest first, and a warning for each line that it had to skip.
func (j *Journal) Read() (records []cluster.JournalRecord, warnings []string, err error) {
	if j == nil {
		return nil, nil, nil
	}
	text, err := os.ReadFile(j.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("read the journal: %w", err)
	}
	byNode := map[[2]string]int{}
	for i, line := range slices.Collect(bytes.Lines(text)) {
		var e entry
		err := json.Unmarshal(line, &e)
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case e.Version > journalVersion:
			warnings = append(warnings, fmt.Sprintf("%s line %d is from a newer gpuctl (format %d); upgrade to read it", j.Path, i+1, e.Version))
		case err != nil || e.Version == 0:
			warnings = append(warnings, fmt.Sprintf("%s line %d is damaged, and was skipped", j.Path, i+1))
		default:
			for _, n := range e.Nodes {
				if at, ok := byNode[[2]string{e.ID, n.Name}]; ok {
					records[at].Effect, records[at].StateAfter, records[at].Detail = cluster.Effect(n.Result), n.State, n.Detail
				} else if e.Phase == "intent" {
					byNode[[2]string{e.ID, n.Name}], records = len(records), append(records, e.record(n))
				}
			}
		}
	}
	return records, warnings, nil
}

func (e entry) record(n entryNode) cluster.JournalRecord {
	return cluster.JournalRecord{
		Time: e.Time, Cluster: e.Cluster, User: e.User, Action: cluster.Action(e.Action), Node: n.Name, Reason: e.Reason,
		StateBefore: n.State, ReasonBefore: n.Reason, Commands: e.Commands,
		Effect: cluster.Unconfirmed, Detail: "gpuctl ended before it could read the node back",
	}
}
