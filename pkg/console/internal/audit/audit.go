// Package audit writes the console's part of the audit trail.
//
// The trail is kept for long, and must not lose a change that was made. So it is bounded by refusing changes: each
// tenant has a budget of them at each replica.
package audit

import (
	"net/http"
	"regexp"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// The actions that are no operation of the API's.
const (
	// FinishDeploy is the outcome of a deploy that its request did not wait for.
	FinishDeploy = "finishDeploy"
	// ExpireFunction is the deletion of a function whose TTL has run out.
	ExpireFunction = "expireFunction"
)

const (
	// dailyChanges is the size of a budget, and what it regains in a day.
	dailyChanges   = 5000
	refillInterval = 24 * time.Hour / dailyChanges
	// noticeInterval is how often the trail says that a tenant is over its budget.
	noticeInterval = time.Hour
	// maxBudgets bounds those that are remembered.
	maxBudgets = 10_000
)

var (
	errOverBudget = problem.New(http.StatusTooManyRequests,
		"you are over the limit of %d changes a day, refused ones included; you get one more every %.0f s", dailyChanges, refillInterval.Seconds())
	// Whatever else stands in the place of a name may be a mistake such as TOKEN=value.
	nameForm = regexp.MustCompile(`^[-.\w]{1,253}$`)
)

// Entry is one change, or one attempt at it.
type Entry struct {
	Tenant tenants.Tenant
	// Time is by default the present.
	Time                            time.Time
	Actor, Action, Function, Object string
	// Status is 0 if there was no request.
	Status int
	Detail string
}

// Trail is safe for concurrent use, and never waits for the database.
type Trail struct {
	writer *records.Writer
	clock  clock.PassiveClock

	mu sync.Mutex
	// budgets holds a *budget by account.
	budgets *lru.Cache
}

type budget struct {
	changes *rate.Limiter
	noticed time.Time
}

// NewTrail returns one that records nothing and refuses nothing if the writer is nil.
func NewTrail(writer *records.Writer, clock clock.PassiveClock) *Trail {
	return &Trail{writer: writer, clock: clock, budgets: lru.New(maxBudgets)}
}

// Charge takes one change from the account's budget, or refuses it. Of the refusals, only one in an hour is worth an entry.
func (t *Trail) Charge(account string) (worthAnEntry bool, _ error) {
	if t.writer == nil {
		return true, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	cached, _ := t.budgets.Get(account)
	b, known := cached.(*budget)
	if !known {
		b = &budget{changes: rate.NewLimiter(rate.Every(refillInterval), dailyChanges)}
		t.budgets.Add(account, b)
	}
	switch now := t.clock.Now(); {
	case b.changes.AllowN(now, 1):
		return true, nil
	case now.Sub(b.noticed) < noticeInterval:
		return false, errOverBudget
	default:
		b.noticed = now
		return true, errOverBudget
	}
}

// Record adds an entry.
func (t *Trail) Record(e Entry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	t.writer.Audit(records.Tenant{UID: e.Tenant.UID, Namespace: e.Tenant.Name}, records.AuditEntry{
		Time: e.Time, Actor: e.Actor, Action: e.Action, Status: e.Status, Detail: e.Detail,
		Function: nameForm.FindString(e.Function), Object: nameForm.FindString(e.Object),
	})
}
