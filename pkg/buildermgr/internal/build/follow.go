package build

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

const (
	// minLogInterval is the least time between two reports of a build's output. Each costs a write of the Package.
	minLogInterval = 1500 * time.Millisecond
	// logBytesPerSecond makes that time longer for a long log or a large literal, since each write has etcd store both again.
	logBytesPerSecond = 8 << 10
	logReadTimeout    = 10 * time.Second
)

// followLog reads a running build's output again and again, and reports it whenever it has changed. A read that fails
// is only skipped. Once stop has returned, there are no more reports; it returns the last one. literalBytes is the
// size of the code in the Package itself.
func followLog(ctx context.Context, literalBytes int, read func(context.Context) (string, error), report func(string)) (stop func() string) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	var last string
	following.Go(func() {
		interval := minLogInterval
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
			reading, cancel := context.WithTimeout(ctx, logReadTimeout)
			output, err := read(reading)
			cancel()
			switch {
			case err != nil && ctx.Err() == nil:
				logr.FromContextOrDiscard(ctx).V(1).Info("cannot read a running build's log", "error", err)
			case err == nil && output != "" && output != last:
				last = output
				interval = max(minLogInterval, time.Duration(literalBytes+len(output))*time.Second/logBytesPerSecond)
				report(output)
			}
		}
	})
	return func() string {
		cancel()
		following.Wait()
		return last
	}
}
