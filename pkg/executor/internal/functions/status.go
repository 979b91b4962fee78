package functions

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

const (
	readyCondition = "Ready"

	// statusDelay keeps writes that no change of the spec caused out of the way of the stock CLI, which
	// updates a Package and then its Function, and does not retry after a conflict.
	statusDelay = time.Second
	// goodNewsDelay is how long a function that is in use must stay unchanged before Ready is written as true.
	// Its callers know already, and a script's next step after a call or an update is often an update.
	goodNewsDelay = 5 * time.Second
	// validatingDelay keeps a restart, after which no spec has been checked yet, from rewriting every status.
	validatingDelay = 30 * time.Second
	// inUsePeriod is how long after its last call a function counts as in use.
	inUsePeriod = 30 * time.Second
)

// report is what an object's conditions should say.
type report struct {
	conditions []metav1.Condition
	ignored    []string
	fleeting   bool
	// revision and inUse are set for functions only.
	revision string
	inUse    bool
}

func (r *report) add(conditionType string, p *problem, reason, message string) {
	if p != nil {
		reason, message, r.fleeting = p.reason, p.message, r.fleeting || p.fleeting
	}
	r.conditions = append(r.conditions, status.Condition(conditionType, p == nil, reason, message))
}

// statusWriter is used only by its object's reconciler.
type statusWriter struct {
	wrongSince time.Time
	news       string
}

// writeStatus returns when to call it again, if the write is not due yet.
func writeStatus[T any](ctx context.Context, w *statusWriter, client status.Patcher[T], object metav1.Object, current []metav1.Condition, r report) (time.Duration, error) {
	merged, changed := status.MergeWithIgnored(object, current, r.ignored, r.conditions...)
	if !changed {
		w.wrongSince = time.Time{}
		return 0, nil
	}

	// Each piece of news waits its own time.
	news := r.revision
	for _, condition := range r.conditions {
		news += " " + condition.Reason
	}
	if w.wrongSince.IsZero() || w.news != news {
		w.wrongSince, w.news = time.Now(), news
	}
	var delay time.Duration
	switch ready := meta.FindStatusCondition(current, readyCondition); {
	case slices.ContainsFunc(r.conditions, func(c metav1.Condition) bool { return c.Reason == reasonValidating }):
		delay = validatingDelay
	case r.inUse && ready != nil && meta.IsStatusConditionTrue(merged, readyCondition):
		delay = goodNewsDelay
	case r.fleeting, ready != nil && ready.ObservedGeneration == object.GetGeneration():
		delay = statusDelay
	}
	if wait := delay - time.Since(w.wrongSince); wait > 0 {
		return wait, nil
	}
	return 0, status.Patch(ctx, client, object, map[string]any{"conditions": merged})
}
