package functions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// quietGraceSeconds replaces the grace period of a pod that has no request to finish.
const quietGraceSeconds = 10

// plan is the writes that a reconciler decides on under the lock, and makes without it.
type plan struct {
	steps []func(context.Context) error
	again time.Duration
	// deletes holds the pods that a step deletes already.
	deletes []*pod
}

func (p *plan) do(step func(context.Context) error) { p.steps = append(p.steps, step) }

// revisit asks for another reconcile no later than after the delay, if that is positive.
func (p *plan) revisit(delay time.Duration) {
	if delay > 0 && (p.again == 0 || delay < p.again) {
		p.again = delay
	}
}

// run takes every step, whether or not an earlier one failed.
func (p *plan) run(ctx context.Context) (time.Duration, error) {
	var errs []error
	for _, step := range p.steps {
		bounded, cancel := context.WithTimeout(ctx, requestTimeout)
		errs = append(errs, step(bounded))
		cancel()
	}
	return p.again, errors.Join(errs...)
}

func deleteAll[T tenancy.Object](todo *plan, client managed.Deleter, objects []T) {
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil {
			todo.do(func(ctx context.Context) error { return managed.Delete(ctx, client, object) })
		}
	}
}

// deletePod needs the lock.
func (t *tenant) deletePod(todo *plan, p *pod) {
	if p.state == deleted || p.DeletionTimestamp != nil || slices.Contains(todo.deletes, p) {
		return
	}
	p.state, todo.deletes = broken, append(todo.deletes, p)
	name, uid := p.Name, p.UID
	todo.do(func(ctx context.Context) error {
		err := t.Kube.CoreV1().Pods(t.namespace).Delete(ctx, name, metav1.DeleteOptions{
			Preconditions:      metav1.NewUIDPreconditions(string(uid)),
			GracePeriodSeconds: new(int64(quietGraceSeconds)),
		})
		switch {
		case apierrors.IsNotFound(err), apierrors.IsConflict(err):
			t.change(func() { t.pods.remove(uid) })
		case err != nil:
			return fmt.Errorf("deleting pod %s: %w", name, err)
		default:
			t.change(func() { p.state = deleted })
		}
		return nil
	})
}

// patchPod merges labels and annotations, of which nil values delete. It succeeds if the pod is gone.
func (t *tenant) patchPod(ctx context.Context, name string, uid types.UID, labels, annotations map[string]any) error {
	metadata := map[string]any{"uid": uid}
	if labels != nil {
		metadata["labels"] = labels
	}
	if annotations != nil {
		metadata["annotations"] = annotations
	}
	return t.patchPodMetadata(ctx, name, metadata)
}

func (t *tenant) patchPodMetadata(ctx context.Context, name string, metadata map[string]any) error {
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return err
	}
	written, err := t.Kube.CoreV1().Pods(t.namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("patching pod %s: %w", name, err)
	}
	t.change(func() { t.pods.written(written) })
	return nil
}
