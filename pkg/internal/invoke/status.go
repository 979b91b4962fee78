package invoke

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

const (
	// ReportDelay is how long a change of [Outbox.Ready] waits to be written, so that a function that fails
	// now and then does not cause a write for each call.
	ReportDelay = 5 * time.Second

	// ReasonInvalidSpec is the reason in the conditions of a trigger that is refused.
	ReasonInvalidSpec = "InvalidSpec"

	writeTimeout = 30 * time.Second
)

// Report writes a trigger's conditions, if they differ from the current ones.
func Report[T any](ctx context.Context, client status.Patcher[T], trigger metav1.Object, current []metav1.Condition, wanted ...metav1.Condition) error {
	merged, changed := status.Merge(trigger, current, wanted...)
	if !changed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return status.Patch(ctx, client, trigger, map[string]any{"conditions": merged, "observedGeneration": trigger.GetGeneration()})
}
