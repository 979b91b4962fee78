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
	// logBytesPerSecond makes that time longer for a long log, since each write has etcd store the whole of it again.
	logBytesPerSecond = 8 << 10
	logReadTimeout    = 10 * time.Second
)

// followLog reads a running build's output again and again, and reports it whenever it has changed. A read that fails
// is only skipped. Once stop has returned, there are no more reports; it returns the last one.
func followLog(ctx context.Context, read func(context.Context) (string, error), report func(string)) (stop func() string) {
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	var last string
	following.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(minLogInterval, time.Duration(len(last))*time.Second/logBytesPerSecond)):
			}
			reading, cancel := context.WithTimeout(ctx, logReadTimeout)
			output, err := read(reading)
			cancel()
			switch {
			case err != nil && ctx.Err() == nil:
				logr.FromContextOrDiscard(ctx).V(1).Info("cannot read a running build's log", "error", err)
			case err == nil && output != "" && output != last:
				last = output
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
