package api

import (
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// A tenant's requests under way may hold so many bytes of body in a replica. Each counts as at least leastHeld.
	mostHeld  = 32 << 20
	leastHeld = 128 << 10

	longestCall = 6 << 20
	// overhead is the room for all of a body but its code or archive.
	overhead = 64 << 10
	// escapeFactor is how much longer than itself a byte can be in JSON.
	escapeFactor = 6

	bodyTimeout = 30 * time.Second
	mostBudgets = 10_000
)

// budget keeps one tenant's flood from the others.
type budget struct {
	rate *rate.Limiter
	held *semaphore.Weighted
	// linting lets the tenant have one parser at a time.
	linting *semaphore.Weighted
}

type budgets struct {
	perSecond float64
	mu        sync.Mutex
	cache     *lru.Cache
}

func newBudgets(limits Limits) *budgets {
	return &budgets{perSecond: limits.RequestsPerSecond, cache: lru.New(mostBudgets)}
}

func (b *budgets) of(namespace string) *budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	cached, _ := b.cache.Get(namespace)
	found, known := cached.(*budget)
	if !known {
		found = &budget{
			rate: rate.NewLimiter(rate.Limit(b.perSecond), int(math.Ceil(2*b.perSecond))),
			held: semaphore.NewWeighted(mostHeld), linting: semaphore.NewWeighted(1),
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

// bodyLimit is how long a body may be, and the refusal of a longer one.
type bodyLimit struct {
	bytes   int64
	refusal error
}

func tooLarge(what string, limit int64) error {
	return problem.New(http.StatusRequestEntityTooLarge, "%s is larger than the limit of %d bytes", what, limit)
}

func (s *server) limitOf(op operation, e encoding) bodyLimit {
	switch {
	case e == anyBody:
		return bodyLimit{longestCall, tooLarge("the body", longestCall)}
	case e == formBody:
		return bodyLimit{s.Limits.Archive + overhead, tooLarge("the archive", s.Limits.Archive)}
	case e == jsonBody && op.needs != nothing:
		return bodyLimit{s.Limits.Code*escapeFactor + overhead, tooLarge("the code", s.Limits.Code)}
	default:
		return bodyLimit{overhead, tooLarge("the body", overhead)}
	}
}

// expected is the most that read will hold.
func (l bodyLimit) expected(r *http.Request) int64 {
	switch {
	case r.ContentLength < 0:
		return l.bytes
	case r.ContentLength > l.bytes:
		return 0
	default:
		return r.ContentLength
	}
}

func (l bodyLimit) read(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength == 0 {
		return nil, nil
	} else if r.ContentLength > l.bytes {
		return nil, l.refusal
	}
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, l.bytes))
	switch _, long := errors.AsType[*http.MaxBytesError](err); {
	case long:
		return nil, l.refusal
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problem.Invalid("the body must arrive within %s", bodyTimeout)
	case err != nil:
		return nil, problem.Invalid("the body is cut short or malformed: %v", err)
	}
	// The server goes on reading, to notice a caller who leaves, and a deadline would look like one.
	_ = connection.SetReadDeadline(time.Time{})
	return body, nil
}
