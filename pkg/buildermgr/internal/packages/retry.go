package packages

import "time"

const (
	// minAttempts is for builds so long that one attempt uses up the retry period.
	minAttempts = 4
	// initialDelay doubles with each attempt. It lets the watch catch up with a pod that has died.
	initialDelay = time.Second
	maxDelay     = 30 * time.Second
)

// nextDelay returns how long to wait after that many interrupted attempts, with so much of the retry period
// left, or false if it is time to give up.
func nextDelay(attempts int, left time.Duration) (time.Duration, bool) {
	if left <= 0 && attempts >= minAttempts {
		return 0, false
	}
	return min(initialDelay<<min(attempts-1, 16), maxDelay, max(left, initialDelay)), true
}
