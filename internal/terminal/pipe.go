package terminal

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// WhileRead returns a context that ends when out is a pipe whose reader has gone, as head does after its last line.
// Until stop is called, a write to such a pipe fails with EPIPE, and does not kill the program.
func WhileRead(ctx context.Context, out *os.File) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		for !readerHasGone(out) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
		}
	})
	return ctx, func() {
		cancel()
		watching.Wait()
		signal.Stop(broken)
	}
}
