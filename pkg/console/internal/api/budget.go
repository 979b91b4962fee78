package api

import (
	"math"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// A tenant's requests under way may hold so many bytes of body in a replica. Each counts as at least leastHeld.
	mostHeld  = 32 << 20
	leastHeld = 256 << 10
	// mostReplies are encoded or written at once for a tenant. One can be megabytes.
	mostReplies = 4

	mostBudgets = 10_000
)

// budget keeps one tenant's flood from the others.
type budget struct {
	rate *rate.Limiter
	held *semaphore.Weighted
	// linting lets the tenant have one parser at a time.
	linting, replying *semaphore.Weighted
}

type budgets struct {
	perSecond float64
	mu        sync.Mutex
	cache     *lru.Cache
}

func newBudgets(parts Parts) *budgets {
	return &budgets{perSecond: parts.Limits.RequestsPerSecond, cache: lru.New(mostBudgets)}
}

func (b *budgets) of(namespace string) *budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	cached, _ := b.cache.Get(namespace)
	found, known := cached.(*budget)
	if !known {
		found = &budget{
			rate: rate.NewLimiter(rate.Limit(b.perSecond), int(math.Ceil(2*b.perSecond))),
			held: semaphore.NewWeighted(mostHeld), linting: semaphore.NewWeighted(1), replying: semaphore.NewWeighted(mostReplies),
		}
		b.cache.Add(namespace, found)
	}
	return found
}

func (b *budget) take(bytes int64, counted bool) (release func(), err error) {
	if counted && !b.rate.Allow() {
		return nil, problem.New(http.StatusTooManyRequests, "you are over the limit of %g requests a second; slow down", b.rate.Limit())
	}
	bytes = min(max(bytes, leastHeld), mostHeld)
	if !b.held.TryAcquire(bytes) {
		return nil, problem.New(http.StatusTooManyRequests,
			"you are at the limit of %d requests, or %d MiB of bodies, under way; wait for some to end", mostHeld/leastHeld, mostHeld>>20)
	}
	return func() { b.held.Release(bytes) }, nil
}
