package packages

import (
	"time"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

// minAttempts is for builds so long that one attempt uses up the retry period.
const minAttempts = 4

// RetryPolicy says when an interrupted build is repeated.
type RetryPolicy struct {
	// Period is how long after its first interruption a build is still repeated.
	Period time.Duration
	// Backoff is the delay between attempts. Even the first lets the watch catch up with a pod that has died.
	Backoff backoff.Exponential
}

// nextDelay returns how long to wait after that many interrupted attempts, with so much of the period left, or false
// if it is time to give up. The last delay is cut short, so that the last attempt comes at the end of the period.
func (p RetryPolicy) nextDelay(attempts int, left time.Duration) (time.Duration, bool) {
	if left <= 0 && attempts >= minAttempts {
		return 0, false
	}
	return min(p.Backoff.Delay(attempts), max(left, p.Backoff.Initial)), true
}
