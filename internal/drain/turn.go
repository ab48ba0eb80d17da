package drain

import (
	"context"
	"time"
)

// takeTurn waits while another gpuctl that shares the journal makes a change,
// so that this one's last look at the nodes comes after it. The turn ends with the
// process too. It is a courtesy: no lock that fails, or is held too long, stops a drain.
func (j *Journal) takeTurn(ctx context.Context) (end func()) {
	if j.InMemory {
		return func() {}
	}
	f, err := j.open()
	if err != nil {
		return func() {} // writing the intent will say why
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	for ctx.Err() == nil && lockedOut(f) {
		time.Sleep(100 * time.Millisecond)
	}
	return func() { _ = f.Close() } // nothing was written to it
}
