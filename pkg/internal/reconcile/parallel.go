package reconcile

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"sync"

	"k8s.io/klog/v2"
)

// Parallel runs the steps in parallel, and returns the error of the first in the list that failed. That of
// the fastest would differ from retry to retry, and so would the condition that quotes it. A panic is its step's error.
func Parallel(steps ...func() error) error {
	errs := make([]error, len(steps))
	var running sync.WaitGroup
	for i, step := range steps {
		running.Go(func() { errs[i] = Recovering(step)() })
	}
	running.Wait()
	return cmp.Or(errs...)
}

// Recovering turns a panic of the step into its error, for a goroutine that works for one tenant and must not end the
// process. The stack is logged, and kept out of the error, which may end up in a condition that tenants read.
func Recovering(step func() error) func() error {
	return func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v", value)
				klog.Background().Error(err, "recovered from a panic", "stack", string(debug.Stack()))
			}
		}()
		return step()
	}
}
