package coldstart

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
)

// transfer gives the revision a pod that serves another function, for which the caller has begun a transfer in the
// store. No failure is the function's: the waiting requests decide again, and start a pod if this one cannot be had.
func (s *Starter) transfer(ctx context.Context, r revision.Revision, p podstate.Pod) {
	err := s.retryTransient(ctx, func(ctx context.Context) error {
		return s.writer().Transfer(ctx, p, r.Function, r.ID, s.Objects.Owner("Function", r.Function))
	})
	// A conflict follows any write that we have not seen: the pod's hand-over, its publishing, another executor's, or our
	// own transfer whose answer was lost. The pod as it is now tells which.
	mayRetry := apierrors.IsConflict(err) && s.readNewer(ctx, p)
	if current, exists := s.Store.Pods.Get(p.UID); exists && podstate.OwnerOf(current) == r.Function.UID {
		s.Store.Functions.ClearFailure(r.Function.UID)
		s.Store.Pods.EndTransfer(p.UID, false)
		return
	}
	if err != nil && !mayRetry {
		s.Tenant.Logger().Info("a function could not take another's pod, and starts its own", "function", r.Function.Name, "pod", p.Name, "error", err)
	}
	s.Store.Pods.EndTransfer(p.UID, !mayRetry)
}

// readNewer gives the store the pod as the API server has it, and reports whether that is another version.
func (s *Starter) readNewer(ctx context.Context, p podstate.Pod) bool {
	var current *corev1.Pod
	err := s.retryTransient(ctx, func(ctx context.Context) (err error) {
		current, err = s.Pods.Get(ctx, p.Name, metav1.GetOptions{})
		return err
	})
	if err != nil || current.UID != p.UID || current.ResourceVersion == p.ResourceVersion {
		return false
	}
	s.Store.Pods.Written(current, time.Now())
	return true
}
