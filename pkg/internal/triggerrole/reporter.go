package triggerrole

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

const (
	// ReportDelay is how long a change of [delivery.Outbox.Conditions] waits to be written, so that a brief one never
	// is.
	ReportDelay = 5 * time.Second

	// ReasonInvalidSpec is the reason in the conditions of a trigger that is refused.
	ReasonInvalidSpec = "InvalidSpec"

	reportInterval = time.Minute
	reportBurst    = 3
	writeTimeout   = 30 * time.Second
)

// Reporter writes the conditions of one tenant's triggers, for one goroutine at a time.
//
// What a trigger's calls cause is written once a minute, after a small burst. A function that fails now and then
// would otherwise flood the API server, and make the trigger's owner meet conflicts when editing it.
type Reporter[T any] struct {
	client   status.Patcher[T]
	limiters map[string]*rate.Limiter
}

// NewReporter returns a reporter for the triggers that the client writes.
func NewReporter[T any](client status.Patcher[T]) *Reporter[T] {
	return &Reporter[T]{client: client, limiters: map[string]*rate.Limiter{}}
}

// Forget drops what the reporter holds for a trigger that is gone.
func (r *Reporter[T]) Forget(name string) { delete(r.limiters, name) }

// Report writes the wanted conditions if they differ from the current ones, or says when to try again. The first of the
// wanted conditions must be the one that says whether the trigger is in force.
func (r *Reporter[T]) Report(ctx context.Context, trigger metav1.Object, current, wanted []metav1.Condition) (again time.Duration, err error) {
	merged, changed := status.Merge(trigger, current, wanted...)
	if !changed {
		return 0, nil
	}
	var limiter *rate.Limiter
	if !isUrgent(trigger, meta.FindStatusCondition(current, wanted[0].Type), wanted[0]) {
		limiter = r.limiter(trigger.GetName())
		if missing := 1 - limiter.Tokens(); missing > 0 {
			return time.Duration(missing*float64(reportInterval)) + time.Millisecond, nil
		}
	}

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err = status.Patch(ctx, r.client, trigger, map[string]any{"conditions": merged, "observedGeneration": trigger.GetGeneration()})
	if err == nil && limiter != nil {
		limiter.Allow()
	}
	return 0, err
}

// isUrgent reports whether the write skips the rate limit, because the trigger's owner is waiting for it: the trigger
// is new or edited, or has come within the tenant's limit or fallen outside it.
func isUrgent(trigger metav1.Object, current *metav1.Condition, wanted metav1.Condition) bool {
	if current == nil || current.ObservedGeneration != trigger.GetGeneration() {
		return true
	}
	return current.Message != wanted.Message && (current.Reason == objectlimit.ReasonExceeded || wanted.Reason == objectlimit.ReasonExceeded)
}

func (r *Reporter[T]) limiter(name string) *rate.Limiter {
	if r.limiters[name] == nil {
		r.limiters[name] = rate.NewLimiter(rate.Every(reportInterval), reportBurst)
	}
	return r.limiters[name]
}
