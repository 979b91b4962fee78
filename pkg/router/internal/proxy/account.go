package proxy

import (
	"fmt"
	"math"
	"net/http"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/recording"
)

// Account is what all calls of one tenant share: its limits and its meter.
type Account struct {
	meter   *metrics.Tenant
	records *recording.Tenant
	// open is how many calls are under way, and maxOpen how many may be.
	open, maxOpen atomic.Int64
	// limit is nil if there is none.
	limit atomic.Pointer[limit]
}

type limit struct {
	*rate.Limiter
	refusal *Failure
}

// NewAccount returns an account with no limit. Without a database, records is nil.
func NewAccount(meter *metrics.Tenant, records *recording.Tenant) *Account {
	a := &Account{meter: meter, records: records}
	a.SetMaxOpen(math.MaxInt)
	return a
}

// SetMaxOpen limits the calls, streams and WebSockets that are under way. Those already open are not closed.
func (a *Account) SetMaxOpen(calls int) { a.maxOpen.Store(int64(calls)) }

// SetRate sets the limit, or lifts it if perSecond is 0. A burst of 0 is one second's worth. It is not safe for
// concurrent use.
func (a *Account) SetRate(perSecond float64, burst int) {
	if perSecond == 0 {
		a.limit.Store(nil)
		return
	}
	if burst == 0 {
		burst = roundUp(perSecond)
	}
	if now := a.limit.Load(); now != nil && now.Limit() == rate.Limit(perSecond) && now.Burst() == burst {
		return
	}
	refusal := Refusal(http.StatusTooManyRequests, "rate_limited", fmt.Sprintf("the namespace is over its limit of %g requests a second", perSecond))
	refusal.RetryAfter = roundUp(1 / perSecond)
	a.limit.Store(&limit{Limiter: rate.NewLimiter(rate.Limit(perSecond), burst), refusal: refusal})
}

func roundUp(value float64) int { return int(min(math.Ceil(value), math.MaxInt32)) }

// Exhausted returns the refusal that a call would get now. It takes nothing, so it suits a caller who is not yet known.
func (a *Account) Exhausted() *Failure {
	return a.refuseUnless(func(l *rate.Limiter) bool { return l.Tokens() >= 1 })
}

func (a *Account) charge() *Failure { return a.refuseUnless((*rate.Limiter).Allow) }

func (a *Account) refuseUnless(allowed func(*rate.Limiter) bool) *Failure {
	l := a.limit.Load()
	if l == nil || allowed(l.Limiter) {
		return nil
	}
	a.meter.Throttled()
	return l.refusal
}
