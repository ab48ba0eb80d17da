package engine

import (
	"context"
	"sync/atomic"
	"time"
)

// A Clock tells a cluster's time. The zero Clock is the real one.
type Clock struct {
	began  time.Time
	speed  float64
	held   *atomic.Pointer[time.Time] // a replay's, which sets it
	steady *steady
}

// NewClock returns a clock that starts now and runs speed times as fast as the real one.
func NewClock(speed float64) Clock { return Clock{began: time.Now(), speed: speed} }

// Now has no monotonic reading, which stands still while a laptop sleeps and
// would let old values pass for fresh.
func (c Clock) Now() time.Time {
	if c.held != nil {
		return *c.held.Load()
	}
	if c.steady != nil {
		return c.steady.now()
	}
	if c.speed == 0 {
		return time.Now().Round(0)
	}
	return c.began.Add(time.Duration(float64(time.Since(c.began)) * c.speed)).Round(0)
}

// sleep waits for d of the clock's time, or for wake. It is false if ctx ended.
func (c Clock) sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	if c.speed != 0 && d > 0 {
		const shortest = 100 * time.Millisecond // nobody can follow more
		d = max(shortest, time.Duration(float64(d)/c.speed))
	}
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
