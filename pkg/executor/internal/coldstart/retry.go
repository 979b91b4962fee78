package coldstart

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
)

var retries = backoff.Exponential{Initial: 10 * time.Millisecond, Max: 2560 * time.Millisecond}

// retryTransient repeats a request that a caller is waiting for, while the API server fails to answer it.
func (s *Starter) retryTransient(ctx context.Context, request func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timings.RequestTimeout)
	defer cancel()
	for range retries.Attempts(ctx) {
		err = request(ctx)
		if !kubeerr.IsTransient(err) {
			break
		}
	}
	return err
}

// writeOnce retries a write that gives the named pod to the revision, and that the API server accepts only once.
//
// Say a claim goes through, and its answer is lost. The retry is then refused, exactly as if another executor had won
// the pod. So a refusal that follows a lost answer is not believed: the pod is read, and if it is this revision's, the
// write has succeeded.
func (s *Starter) writeOnce(ctx context.Context, r revision.Revision, name string, write func(context.Context) (*corev1.Pod, error)) (*corev1.Pod, error) {
	var written *corev1.Pod
	var inDoubt bool
	err := s.retryTransient(ctx, func(ctx context.Context) error {
		var refusal error
		written, refusal = write(ctx)
		inDoubt = inDoubt || kubeerr.IsTransient(refusal)
		if refusal == nil || kubeerr.IsTransient(refusal) || !inDoubt {
			return refusal
		}
		current, err := s.Pods.Get(ctx, name, metav1.GetOptions{})
		if kubeerr.IsTransient(err) {
			return err
		}
		if err != nil || !belongsTo(current, r) {
			return refusal
		}
		written = current
		return nil
	})
	if err != nil {
		return nil, err
	}
	return written, nil
}

func belongsTo(pod *corev1.Pod, r revision.Revision) bool {
	podstate.TrimPod(pod)
	return podstate.OwnerOf(pod) == r.Function.UID && pod.Annotations[objects.RevisionAnnotation] == r.ID
}
