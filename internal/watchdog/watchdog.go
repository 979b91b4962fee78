// Package watchdog notices a deadlock, for a liveness probe. It watches only operations that wait for nothing
// outside the process, or whose context has ended, so a slow API server or function never trips it.
package watchdog

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Timeout is far above what a busy machine adds to an operation that should end at once.
const Timeout = 2 * time.Minute

// Watchdog holds the operations under way. The zero Watchdog has none.
type Watchdog struct {
	mu         sync.Mutex
	operations map[*operation]struct{}
}

type operation struct {
	name  string
	began time.Time
}

// Begin notes an operation that should end at once. The caller must call done when it has.
func (w *Watchdog) Begin(name string) (done func()) {
	op := &operation{name: name, began: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.operations == nil {
		w.operations = map[*operation]struct{}{}
	}
	w.operations[op] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.operations, op)
	}
}

// BeginAfter is [Watchdog.Begin] for an operation that may last as long as ctx, and should then end at once.
func (w *Watchdog) BeginAfter(ctx context.Context, name string) (done func()) {
	begun := make(chan func(), 1)
	stop := context.AfterFunc(ctx, func() { begun <- w.Begin(name) })
	return func() {
		if !stop() {
			end := <-begun
			end()
		}
	}
}

// Check names the oldest operation, if that has lasted longer than [Timeout].
func (w *Watchdog) Check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var oldest *operation
	for op := range w.operations {
		if oldest == nil || op.began.Before(oldest.began) {
			oldest = op
		}
	}
	if oldest == nil || time.Since(oldest.began) <= Timeout {
		return nil
	}
	return fmt.Errorf("%s has been stuck for %s", oldest.name, time.Since(oldest.began).Round(time.Second))
}
