package connect

import (
	"cmp"
	"context"
	"time"
)

// markLooked records, until ctx ends, that the user has the cockpit open.
func (h *historySource) markLooked(ctx context.Context) {
	const timeout = 3 * time.Second
	mark := func() bool {
		a := h.latest()
		file := h.open(a.Snapshot)
		if file == nil {
			return false
		}
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		before, err := file.MarkLooked(limited, a.Snapshot.Time) // the source reports what is wrong with the file
		if err == nil {
			h.lastLooked.CompareAndSwap(nil, &before)
		}
		return true
	}
	for pause := time.Second / 10; ; {
		select {
		case <-time.After(pause):
			if mark() {
				pause = time.Minute
			}
		case <-ctx.Done():
			mark()
			return
		}
	}
}

// LastLooked returns when the user last had a cockpit open on this cluster. It is zero if that is not known, or not known yet.
func (c *Connection) LastLooked() time.Time {
	if c.history == nil {
		return time.Time{}
	}
	return *cmp.Or(c.history.lastLooked.Load(), new(time.Time))
}
