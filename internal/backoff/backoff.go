// Package backoff is the project's one way to wait longer after each failure.
package backoff

import (
	"context"
	"iter"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Exponential is a delay that starts at Initial and doubles with each failure, up to Max.
type Exponential struct{ Initial, Max time.Duration }

// Delay is how long to wait after that many failures in a row. It suits a caller that keeps the count itself.
func (e Exponential) Delay(failures int) time.Duration {
	steps := wait.Backoff{Duration: min(e.Initial, e.Max), Factor: 2, Cap: e.Max, Steps: math.MaxInt}
	// Steps falls to zero once the cap is reached.
	for ; failures > 1 && steps.Steps > 0; failures-- {
		steps.Step()
	}
	return steps.Duration
}

// Attempts numbers the attempts of a retry loop from 1. The first comes at once, and each further one after its
// delay. The loop ends when its body breaks out of it, or when ctx ends during a delay.
//
//	for range retries.Attempts(ctx) {
//		if err = try(); err == nil {
//			break
//		}
//	}
func (e Exponential) Attempts(ctx context.Context) iter.Seq[int] {
	return func(yield func(int) bool) {
		for attempt := 1; yield(attempt); attempt++ {
			select {
			case <-ctx.Done():
				return
			case <-time.After(e.Delay(attempt)):
			}
		}
	}
}
