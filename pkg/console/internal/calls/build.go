package calls

import (
	"sync"
	"time"
)

// buildRetry is how soon a read of the Package that failed is made again.
const buildRetry = 10 * time.Second

// buildCache remembers whether a function's build has failed, so that of all the calls that cannot start it only
// the first reads its Package. A build that ends changes the Function's status, which brings a new buildCache.
type buildCache struct {
	mu      sync.Mutex
	known   bool
	retryAt time.Time
	log     string
	failed  bool
}

func (b *buildCache) get(read func() (log string, failed bool, err error)) (log string, failed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.known && !time.Now().Before(b.retryAt) {
		var err error
		b.log, b.failed, err = read()
		b.known = err == nil
		b.retryAt = time.Now().Add(buildRetry)
	}
	return b.log, b.failed
}
