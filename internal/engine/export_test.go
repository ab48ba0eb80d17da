package engine

import (
	"sync/atomic"
	"time"
)

// HeldClock returns a clock that tells whatever time *now is.
func HeldClock(now *time.Time) Clock {
	c := Clock{held: new(atomic.Pointer[time.Time])}
	c.held.Store(now)
	return c
}
