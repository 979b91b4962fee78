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
	// mostReplies are encoded or written at once for a tenant. One can be megabytes.
	mostReplies = 4

	mostBudgets = 10_000
)

// budget keeps one tenant's flood from the others.
type budget struct {
	rate *rate.Limiter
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
			rate:    rate.NewLimiter(rate.Limit(b.perSecond), int(math.Ceil(2*b.perSecond))),
			linting: semaphore.NewWeighted(1), replying: semaphore.NewWeighted(mostReplies),
		}
		b.cache.Add(namespace, found)
	}
	return found
}

func (b *budget) takeRequest() error {
	if !b.rate.Allow() {
		return problem.New(http.StatusTooManyRequests, "you are over the limit of %g requests a second; slow down", b.rate.Limit())
	}
	return nil
}
