package packages

import "time"

const (
	// leastAttempts is for builds so long that one attempt uses up the retry period.
	leastAttempts = 4
	// firstPause doubles with each attempt. It lets the watch catch up with a pod that has died.
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

// nextPause returns how long to wait after that many interrupted attempts, with so much of the retry period
// left, or false if it is time to give up.
func nextPause(attempts int, left time.Duration) (time.Duration, bool) {
	if left <= 0 && attempts >= leastAttempts {
		return 0, false
	}
	return min(firstPause<<min(attempts-1, 16), longestPause, max(left, firstPause)), true
}
