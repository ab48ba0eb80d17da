package drain

import (
	"cmp"
	"errors"
	"fmt"
	"os/user"
	"strings"
	"time"

	"gpuctl/internal/cluster"
)

// Snooze sets a finding aside, or with a length of 0 brings it back. It changes
// only the journal, so it is allowed when gpuctl is read-only.
func (e *Executor) Snooze(s cluster.Snoozing) error {
	const longest, longestNote = 90 * 24 * time.Hour, 1000
	site, now := e.opts.Site(), e.opts.Now()
	entry := newEntry(cluster.Plan{Cluster: site.Name, Request: cluster.Request{Action: cluster.Unsnooze, Reason: s.Note}}, cmp.Or(site.User, localUser()), now)
	entry.Phase, entry.Finding = "note", &entryFinding{ID: s.Finding, Verdict: s.Verdict}
	switch {
	case s.For == 0:
	case s.For < time.Minute || s.For > longest:
		return errors.New("a snooze lasts from 1m to 90d")
	case strings.TrimSpace(s.Note) == "" || len(s.Note) > longestNote:
		return fmt.Errorf("a snooze needs a note of at most %d bytes, for whoever comes next", longestNote)
	default:
		entry.Action, entry.Finding.Until = string(cluster.Snooze), now.Add(s.For).UTC()
	}
	if err := e.opts.Journal.append(entry); err != nil {
		return fmt.Errorf("it could not be journalled: %w", err)
	}
	e.opts.Observe(cluster.Update{Journal: e.opts.Journal.News()})
	return nil
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return ""
}
