package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A client and a server each have their own journal, and copy entries to each other. The server sends what [Journal.Export]
// returns to the client's [Journal.Import]. The client sends what [Journal.Unshared] returns to the server's [Journal.Accept].
// Each side has its own name for the cluster. Only the entries of the last 90 days are shared.

// ErrRefused marks the error of an entry that was not copied because it is not valid. The other entries were copied.
var ErrRefused = errors.New("a journal entry was refused")

// root may share the entries of any user, because the journal names the person who ran gpuctl through sudo.
const root = "root"

// An EntrySet remembers which entries the server has. The zero value is empty. It is not safe for concurrent use.
type EntrySet struct{ keys map[entryKey]bool }

// Add adds entries that came from the server, or that were sent to it.
func (s *EntrySet) Add(lines []json.RawMessage) {
	if s.keys == nil {
		s.keys = map[entryKey]bool{}
	}
	for _, line := range lines {
		var key entryKey
		if json.Unmarshal(line, &key) == nil {
			s.keys[key] = true
		}
	}
}

// Export returns the entries of a cluster that follow a cursor, and the cursor for the next call. The cursor 0 gives all of them,
// and so does a cursor from before the file was replaced. A cursor is valid only for this Journal. The caller must not change the lines.
func (j *Journal) Export(cluster string, after int) (lines []json.RawMessage, next int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.refresh() // a later call returns what could not be read
	t, now := &j.tail, time.Now()
	for _, e := range t.entries[min(max(0, after-t.earlier), len(t.entries)):] {
		if t.isShareable(e.entry, cluster, now) {
			lines = append(lines, e.line)
		}
	}
	return lines, t.earlier + len(t.entries)
}

// Unshared returns the entries that a user made here on a cluster, and that are not in the set. For root it returns those of
// every user. It parses only what was appended since the journal was last read. The caller must not change the lines.
func (j *Journal) Unshared(cluster, user string, have *EntrySet) (lines []json.RawMessage) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.refresh() // a later call returns what could not be read
	t, now := &j.tail, time.Now()
	for _, e := range t.entries {
		if !e.Shared && !have.keys[e.key()] && t.isShareable(e.entry, cluster, now) && (user == root || t.intentOf(e.entry).User == user) {
			lines = append(lines, e.line)
		}
	}
	return lines
}

// intentOf returns the intent of an outcome, or nil if that is missing. For any other entry it returns the entry.
func (p *parser) intentOf(e *entry) *entry {
	if e.Phase == phaseOutcome {
		return p.byKey[entryKey{e.ID, phaseIntent}]
	}
	return e
}

func (p *parser) isShareable(e *entry, cluster string, now time.Time) bool {
	intent := p.intentOf(e)
	return e.ID != "" && intent != nil && intent.Cluster == cluster && now.Sub(intent.Time) <= maxSnooze
}

// Import appends those of a server's entries that the journal lacks, under the client's name for the cluster.
// If the error is [ErrRefused], the valid entries were written. After any other error, the call can be repeated.
func (j *Journal) Import(lines []json.RawMessage, cluster string) error {
	return j.copyEntries(lines, map[string]any{"cluster": cluster}, func(e, _ *entry) error { return checkIdentity(e) })
}

// Accept appends those of a client's entries that the journal lacks, under the server's name for the cluster. It trusts nothing
// in them. The caller becomes their user, unless the caller is root. It returns errors as [Journal.Import] does.
func (j *Journal) Accept(lines []json.RawMessage, cluster, caller string) error {
	fields := map[string]any{"cluster": cluster}
	if caller != root {
		fields["user"] = caller
	}
	return j.copyEntries(lines, fields, func(e, intent *entry) error {
		if e.Phase == phaseOutcome && (intent == nil || intent.Cluster != cluster || caller != root && intent.User != caller) {
			return errors.New("it is the outcome of no action of " + caller)
		}
		return cmp.Or(checkIdentity(e), checkShape(e), checkTimes(e))
	})
}

// copyEntries sets fields in each line, and appends those that are new and pass the check. The check also gets the intent with the same ID, or nil.
func (j *Journal) copyEntries(lines []json.RawMessage, fields map[string]any, check func(e, intent *entry) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.refresh(); err != nil {
		return err
	}
	fields["shared"], fields["received"] = true, time.Now().UTC()
	added := map[entryKey]*entry{}
	find := func(key entryKey) *entry { return cmp.Or(j.tail.byKey[key], added[key]) }
	var text []byte
	var refused error
	for _, line := range lines {
		e, err := withFields(line, fields)
		if err == nil && find(e.key()) != nil {
			continue
		}
		if err == nil {
			err = check(e.entry, find(entryKey{e.ID, phaseIntent}))
		}
		if err != nil {
			refused = cmp.Or(refused, fmt.Errorf("%w: %w", ErrRefused, err))
			continue
		}
		added[e.key()] = e.entry
		text = append(append(text, e.line...), '\n')
	}
	if text == nil {
		return refused
	}
	if err := j.writeLines(text); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return refused
}

// withFields sets some fields of a line and keeps the others. It parses the new line, so that what is checked is what is written.
func withFields(line json.RawMessage, fields map[string]any) (rawEntry, error) {
	if len(line) > maxEntryBytes {
		return rawEntry{}, fmt.Errorf("it has more than %d bytes", maxEntryBytes)
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(line, &given); err != nil {
		return rawEntry{}, err
	}
	for name := range fields { // encoding/json would also read "User" as "user"
		maps.DeleteFunc(given, func(key string, _ json.RawMessage) bool { return strings.EqualFold(key, name) })
	}
	all := maps.Clone(fields)
	for key, value := range given {
		all[key] = value
	}
	line, err := json.Marshal(all)
	if err != nil {
		return rawEntry{}, err
	}
	e := new(entry)
	err = json.Unmarshal(line, e)
	return rawEntry{e, line}, err
}

// HasShared reports whether any recent entry was copied from another journal.
func (j *Journal) HasShared() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = j.refresh() // reading the journal reports the error
	return slices.ContainsFunc(j.tail.entries, func(e rawEntry) bool { return e.Shared })
}
