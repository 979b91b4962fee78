package coldstart

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/apply"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// claim records in a generic pod that it is the function's. It returns no pod if that failed, and then no problem either
// if the pod was merely gone, or taken by another executor.
func (s *Starter) claim(ctx context.Context, r revision.Revision, generic *corev1.Pod) (*corev1.Pod, *problem.Problem) {
	claimed, err := s.writeOnce(ctx, r, generic.Name, func(ctx context.Context) (*corev1.Pod, error) {
		return s.Pods.Patch(ctx, generic.Name, types.JSONPatchType, claimPatch(r, generic), metav1.PatchOptions{})
	})
	if err == nil {
		s.Store.Pods.Written(claimed, time.Now())
		return claimed, nil
	}
	// Whether the claim was made is not always known, so the pod cannot go back.
	s.Store.Pods.Discard(generic.UID, time.Now())
	s.Store.Pods.EndHandOver(generic.UID)
	if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		return nil, nil
	}
	return nil, &problem.Problem{Reason: reason.ClaimFailed, Message: err.Error(), Hint: "no pod could be claimed"}
}

// claimPatch is a JSON patch whose "test" operations let only one executor have the pod, even while two believe that they lead.
func claimPatch(r revision.Revision, generic *corev1.Pod) []byte {
	// Strings always encode.
	labels, _ := json.Marshal(objects.ClaimLabels(r.Function))
	return apply.JSONPatch([]apply.Operation{
		{Op: "test", Path: "/metadata/uid", Value: generic.UID},
		{Op: "test", Path: apply.LabelPath(fv1.MANAGED), Value: "true"},
		{Op: "test", Path: apply.AnnotationPath(objects.ClaimAnnotation), Value: nil},
		{Op: "add", Path: apply.AnnotationPath(objects.ClaimAnnotation), Value: string(labels)},
		{Op: "add", Path: apply.AnnotationPath(objects.RevisionAnnotation), Value: r.ID},
		{Op: "add", Path: apply.AnnotationPath(wellknown.RestartsAnnotation), Value: strconv.Itoa(podstatus.Restarts(generic))},
	})
}

// handOverAfter takes a claimed pod out of its pool once loading is closed, or after the refill delay. It does not wait
// behind the tenant's edits, as the reconciler would.
func (s *Starter) handOverAfter(loading <-chan struct{}, r revision.Revision, claimed *corev1.Pod) {
	s.Tenant.Go(func(ctx context.Context) {
		select {
		case <-loading:
		case <-time.After(s.Timings.RefillDelay):
		}
		ctx, cancel := context.WithTimeout(s.RateLimiter.Context(ctx), s.Timings.RequestTimeout)
		defer cancel()
		// The reaper repeats it after a failure.
		_ = s.writer().HandOver(ctx, action.HandOverPod{
			Pod:    podstate.Ref{Name: claimed.Name, UID: claimed.UID},
			Labels: objects.ClaimLabels(r.Function),
			Owners: s.Objects.Owner("Function", r.Function),
		})
		s.Store.Pods.EndHandOver(claimed.UID)
	})
}

// create makes a pod for a function whose environment has no pool to give one, and waits until it is ready.
func (s *Starter) create(ctx context.Context, r revision.Revision) (*corev1.Pod, *problem.Problem) {
	wanted, err := s.Objects.ClaimedPod(r.Function, r.Environment, r.Credentials, r.ID, r.Policy)
	if err != nil {
		return nil, problem.Invalid(err)
	}
	s.Store.Pods.BeginCreate(wanted.Name)
	created, err := s.writeOnce(ctx, r, wanted.Name, func(ctx context.Context) (*corev1.Pod, error) {
		return s.Pods.Create(ctx, wanted, metav1.CreateOptions{})
	})
	s.Store.Pods.EndCreate(wanted.Name, created, time.Now())
	if err != nil {
		return nil, cmp.Or(problem.Rejected(err), problem.StartFailed(err)).WithWait(problem.NoWait)
	}
	ready, failed := s.awaitReady(ctx, r.Function.UID, created)
	if failed != nil {
		s.Store.Pods.Discard(created.UID, time.Now())
		return nil, failed.WithWait(problem.NoWait)
	}
	return ready, nil
}

func (s *Starter) awaitReady(ctx context.Context, function types.UID, pod *corev1.Pod) (*corev1.Pod, *problem.Problem) {
	changed, unsubscribe := s.Wakeups.subscribe(function)
	defer unsubscribe()
	for {
		current, exists := s.Store.Pods.Get(pod.UID)
		if exists {
			pod = current.Pod
		}
		found := problem.OfPod(pod)
		if failure := podstatus.AgentFailure(pod); failure != nil {
			found = problem.StartFailed(failure)
		}
		switch {
		case !exists || current.Leaving():
			return nil, problem.StartFailed(fmt.Errorf("pod %s ended before it was ready: %s", pod.Name, pod.Status.Message))
		case found != nil && found.Wait != problem.WaitUntilTimeout:
			return nil, found
		case podstatus.Reachable(pod):
			return pod, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, cmp.Or(found, problem.StartFailed(context.Cause(ctx)))
		}
	}
}

func (s *Starter) writer() apply.PodWriter { return apply.PodWriter{Client: s.Pods, Store: s.Store} }
