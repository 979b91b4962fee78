// Package limits keeps one tenant's flood of requests from the others. At each replica it bounds a tenant's requests
// a second, its requests under way, and the memory that these hold.
package limits

import (
	"context"
	"math"
	"net/http"
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/fission-mt/fission-mt/pkg/console/internal/keyed"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

const (
	// MaxOtherRequests is how many requests other than calls a tenant may have under way.
	MaxOtherRequests = 128
	// maxReplies are encoded or written at once for a tenant. One can be megabytes.
	maxReplies = 4
	// maxDownloads are sent at once to a tenant. Each holds a connection to the storage service.
	maxDownloads = 4
	// maxRateLimiters bounds the tenants whose rate is remembered.
	maxRateLimiters = 10_000
)

// Limiter is safe for concurrent use.
type Limiter struct {
	// counts goes by the number of requests alone, and memory by bytes alone.
	counts, memory     *fairshare.Budget[Holder]
	ceilings           *ceilings
	errNoMemory        error
	replies, downloads *keyed.Semaphore[string]

	requestsPerSecond float64
	mu                sync.Mutex
	// rates holds a *rate.Limiter by namespace.
	rates *lru.Cache
}

// New returns a limiter for a replica with that much memory.
func New(memory process.Memory, requestsPerSecond float64) *Limiter {
	capacity := memory.ForRequests()
	return &Limiter{
		counts: fairshare.New[Holder](0), memory: fairshare.New[Holder](capacity), ceilings: newCeilings(capacity),
		errNoMemory: problem.New(http.StatusTooManyRequests,
			"your requests under way and their bodies are at their limit, which is your share of this replica's %d MiB; wait for some to end", capacity>>20),
		replies:           keyed.NewSemaphore[string](maxReplies),
		downloads:         keyed.NewSemaphore[string](maxDownloads),
		requestsPerSecond: requestsPerSecond, rates: lru.New(maxRateLimiters),
	}
}

// CheckRate counts one request against the tenant's rate.
func (l *Limiter) CheckRate(namespace string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	cached, _ := l.rates.Get(namespace)
	limiter, known := cached.(*rate.Limiter)
	if !known {
		limiter = rate.NewLimiter(rate.Limit(l.requestsPerSecond), int(math.Ceil(2*l.requestsPerSecond)))
		l.rates.Add(namespace, limiter)
	}
	if !limiter.Allow() {
		return problem.New(http.StatusTooManyRequests, "you are over the limit of %g requests a second; slow down", l.requestsPerSecond)
	}
	return nil
}

// AcquireReplySlot waits until the tenant may encode and write one more reply. It gives up if the caller leaves.
func (l *Limiter) AcquireReplySlot(ctx context.Context, namespace string) (release func()) {
	release, err := l.replies.Acquire(ctx, namespace)
	if err != nil {
		return func() {}
	}
	return release
}

// AcquireDownloadSlot waits until the tenant may be sent one more file. A download can take minutes, and so takes no reply slot.
func (l *Limiter) AcquireDownloadSlot(ctx context.Context, namespace string) (release func(), err error) {
	return l.downloads.Acquire(ctx, namespace)
}
