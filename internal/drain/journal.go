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
	"sync"
	"time"

	"gpuctl/internal/cluster"
)

// journalVersion is the format's. docs/draining.md describes it.
const journalVersion = 1

// An entry is one line of the journal. Each action has an intent, written
// before anything is sent, and then an outcome with the same id. A snooze is one note.
type entry struct {
	Version  int           `json:"version"`
	ID       string        `json:"id"`
	Phase    string        `json:"phase"`
	Time     time.Time     `json:"time"`
	Cluster  string        `json:"cluster,omitempty"`
	User     string        `json:"user,omitempty"`
	Action   string        `json:"action,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Commands []string      `json:"commands,omitempty"`
	Nodes    []entryNode   `json:"nodes,omitempty"`
	Job      *entryNode    `json:"job,omitempty"` // its name is the job's id
	Finding  *entryFinding `json:"finding,omitempty"`
}

type entryFinding struct {
	ID      string    `json:"id"`
	Verdict string    `json:"verdict,omitempty"`
	Until   time.Time `json:"until,omitzero"`
}

// An entryNode is a node before the action in an intent, and after it in an outcome.
type entryNode struct {
	Name     string    `json:"name"`
	Workload string    `json:"workload,omitempty"` // that is evicted from it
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
	if plan.Job != nil {
		e.Job = &entryNode{Name: plan.Job.ID, State: string(plan.Job.State)}
	}
	for _, c := range plan.Changes {
		e.Nodes = append(e.Nodes, newEntryNode(c.Node, c.Before))
	}
	for _, one := range plan.Evictions {
		e.Nodes = append(e.Nodes, entryNode{Name: one.Node, Workload: one.Name, State: one.NodeState})
	}
	return e
}

func (e entry) outcome(results []cluster.Result, at time.Time) entry {
	outcome := entry{Version: journalVersion, ID: e.ID, Phase: "outcome", Time: at.UTC()}
	for _, r := range results {
		n := newEntryNode(r.Node, r.After)
		n.Workload, n.Result, n.Detail = r.Workload, string(r.Effect), r.Detail
		if r.Job != nil {
			n.Name, n.State, outcome.Job = r.Job.ID, string(r.Job.State), &n
		} else {
			outcome.Nodes = append(outcome.Nodes, n)
		}
	}
	return outcome
}

// A Journal is an append-only file of JSON lines, private to its owner.
// Several gpuctls may share one. It is safe for concurrent use.
type Journal struct {
	Path     string
	InMemory bool // it has no file, as the demo's has none

	mu     sync.Mutex
	memory []byte
	told   int64 // its size when News last had some
}

func (j *Journal) append(e entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.InMemory {
		j.memory = append(append(j.memory, line...), '\n')
		return nil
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

// News returns the journal if it has grown since the last call, by whoever's hand, and otherwise nil.
func (j *Journal) News() *cluster.Journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	size := int64(len(j.memory))
	if info, err := os.Stat(j.Path); !j.InMemory && err == nil {
		size = info.Size()
	}
	if size == j.told {
		return nil
	}
	records, _, err := j.read()
	if err != nil {
		return nil // `gpuctl journal` and `gpuctl doctor` say why
	}
	j.told = size
	return &cluster.Journal{Records: records}
}

// Writable says why the journal could not be added to, or nil. It leaves nothing behind.
func (j *Journal) Writable() error {
	if j.InMemory {
		return nil
	}
	f, err := os.OpenFile(j.Path, os.O_APPEND|os.O_RDWR, 0)
	for dir := j.Path; errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if f, err = os.CreateTemp(dir, ".gpuctl-"); err == nil {
			defer os.Remove(f.Name())
		}
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// Read returns the records, oldest first, and a warning for each line that it had to skip.
func (j *Journal) Read() (records []cluster.JournalRecord, warnings []string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.read()
}

func (j *Journal) read() (records []cluster.JournalRecord, warnings []string, err error) {
	text := j.memory
	if !j.InMemory {
		if text, err = os.ReadFile(j.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, fmt.Errorf("read the journal: %w", err)
		}
	}
	byNode := map[[3]string]int{}
	for i, line := range slices.Collect(bytes.Lines(text)) {
		var e entry
		err := json.Unmarshal(line, &e)
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case e.Version > journalVersion:
			warnings = append(warnings, fmt.Sprintf("%s line %d is from a newer gpuctl (format %d); upgrade to read it", j.Path, i+1, e.Version))
		case err != nil || e.Version == 0:
			warnings = append(warnings, fmt.Sprintf("%s line %d is damaged, and was skipped", j.Path, i+1))
		case e.Finding != nil:
			r := e.record(entryNode{State: e.Finding.Verdict})
			r.Finding, r.Until, r.Effect, r.Detail = e.Finding.ID, e.Finding.Until, cluster.Done, ""
			records = append(records, r)
		default:
			if e.Job != nil {
				e.Nodes = []entryNode{*e.Job}
			}
			for _, n := range e.Nodes {
				if at, ok := byNode[[3]string{e.ID, n.Name, n.Workload}]; ok {
					records[at].Effect, records[at].StateAfter, records[at].Detail = cluster.Effect(n.Result), n.State, n.Detail
				} else if e.Phase == "intent" {
					byNode[[3]string{e.ID, n.Name, n.Workload}], records = len(records), append(records, e.record(n))
				}
			}
		}
	}
	return records, warnings, nil
}

func (e entry) record(n entryNode) cluster.JournalRecord {
	r := cluster.JournalRecord{
		Time: e.Time, Cluster: e.Cluster, User: e.User, Action: cluster.Action(e.Action), Node: n.Name, Workload: n.Workload, Reason: e.Reason,
		StateBefore: n.State, ReasonBefore: n.Reason, Commands: e.Commands,
		Effect: cluster.Unconfirmed, Detail: "gpuctl ended before it could read it back",
	}
	if e.Job != nil {
		r.Node, r.Job = "", n.Name
	}
	return r
}
