package functions

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
)

// insist repeats a request that a caller is waiting for, while the API server fails to answer it.
func insist(ctx context.Context, request func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pauses := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 8}
	for {
		if err = request(ctx); !kubeerr.IsTransient(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pauses.Step()):
		}
	}
}

// writeOnce insists on a write that gives the named pod to the version, and that the API server accepts only
// once. An attempt whose answer was lost may have been that once.
func (t *tenant) writeOnce(ctx context.Context, name string, v version, write func(context.Context) (*corev1.Pod, error)) (written *corev1.Pod, err error) {
	var inDoubt bool
	err = insist(ctx, func(ctx context.Context) error {
		var failure error
		written, failure = write(ctx)
		if !inDoubt || failure == nil || kubeerr.IsTransient(failure) {
			inDoubt = failure != nil
			return failure
		}
		current, err := t.Kube.CoreV1().Pods(t.namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			showClaim(current)
		}
		switch {
		case kubeerr.IsTransient(err):
			return err
		case err == nil && ownerOf(current) == v.fn.UID && current.Annotations[objects.RevisionAnnotation] == v.revision:
			written = current
			return nil
		default:
			return failure
		}
	})
	return written, err
}
