package engine

import (
	"sync"
	"time"
)

// NewWallClock returns a clock that follows this machine's, as wall reads it, except backwards.
// If that is set back, what was read before would pass for fresh, and nothing would be due to be read again.
func NewWallClock(wall func() time.Time) Clock { return Clock{steady: &steady{wall: wall}} }

type steady struct {
	wall func() time.Time

	mu     sync.Mutex
	last   time.Time // that it gave
	lastAt time.Time // when, by the monotonic clock
}

func (s *steady) now() time.Time {
	const drift = time.Second // that the two clocks may have between readings
	s.mu.Lock()
	defer s.mu.Unlock()
	at := time.Now()
	now := s.wall().Round(0)
	if due := s.last.Add(at.Sub(s.lastAt)); !s.last.IsZero() && due.Sub(now) > drift {
		now = due
	}
	s.last, s.lastAt = now, at
	return now
}
