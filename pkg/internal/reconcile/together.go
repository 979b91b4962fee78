package reconcile

import (
	"cmp"
	"sync"
)

// Together runs the steps in parallel, and returns the error of the first in the list that failed. That of
// the fastest would differ from retry to retry, and so would the condition that quotes it.
func Together(steps ...func() error) error {
	errs := make([]error, len(steps))
	var running sync.WaitGroup
	for i, step := range steps {
		running.Go(func() { errs[i] = step() })
	}
	running.Wait()
	return cmp.Or(errs...)
}
