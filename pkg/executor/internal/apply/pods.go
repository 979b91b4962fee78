package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// quietGraceSeconds replaces the grace period of a pod that has no request to finish.
const quietGraceSeconds = 10

// PodWriter writes pods, and gives the API server's answers to the store. Each write names the pod's UID, and succeeds if
// the pod is gone. Cold starts have one too, with their own client.
type PodWriter struct {
	Client coreclient.PodInterface
	Store  *podstate.Store
}

// fields are part of a merge patch, in which nil deletes.
type fields = map[string]any

// HandOver takes a claimed pod out of its pool. It fails if the claim is gone, so that one which arrives late cannot undo
// a transfer.
func (w PodWriter) HandOver(ctx context.Context, step action.HandOverPod) error {
	operations := []Operation{
		{Op: "test", Path: "/metadata/uid", Value: step.Pod.UID},
		{Op: "remove", Path: AnnotationPath(objects.ClaimAnnotation)},
		{Op: "add", Path: "/metadata/ownerReferences", Value: append([]metav1.OwnerReference{}, step.Owners...)},
	}
	for key, value := range step.Labels {
		operations = append(operations, Operation{Op: "add", Path: LabelPath(key), Value: value})
	}
	return w.send(ctx, step.Pod, types.JSONPatchType, JSONPatch(operations))
}

// Transfer gives a serving pod to that revision of another function, and publishes it. It does the pod's hand-over too,
// if that is still to come. It fails with a conflict unless the pod is exactly as given, so only one executor succeeds.
func (w PodWriter) Transfer(ctx context.Context, p podstate.Pod, fn *fv1.Function, revision string, owners []metav1.OwnerReference) error {
	return w.patch(ctx, p.Ref(), fields{
		"resourceVersion": p.ResourceVersion,
		"labels":          maputil.Merge(objects.ClaimLabels(fn), map[string]string{fv1.SERVED_LABEL: fv1.SERVED_VALUE}),
		"annotations":     fields{objects.ClaimAnnotation: nil, objects.RevisionAnnotation: revision},
		"ownerReferences": owners,
	})
}

// PublishShared tells the routers that a shared pod has loaded that revision of the function. The pod is as it was
// before the load, so that a restart of its runtime since then counts as a loss of the code.
func (w PodWriter) PublishShared(ctx context.Context, p podstate.Pod, fn *fv1.Function, revision string) error {
	return w.patch(ctx, p.Ref(), fields{
		"labels": fields{fv1.SERVED_LABEL: fv1.SERVED_VALUE},
		"annotations": fields{
			objects.LoadedAnnotation(fn.UID): fmt.Sprintf("%d/%s", fn.Generation, revision),
			wellknown.RestartsAnnotation:     strconv.Itoa(podstatus.Restarts(p.Pod)),
		},
	})
}

func (w PodWriter) publish(ctx context.Context, step action.PublishPod) error {
	metadata := fields{"labels": fields{fv1.SERVED_LABEL: fv1.SERVED_VALUE}}
	if step.Port != 0 {
		metadata["annotations"] = fields{wellknown.PortAnnotation: strconv.Itoa(int(step.Port))}
	}
	return w.patch(ctx, step.Pod, metadata)
}

func (w PodWriter) unpublish(ctx context.Context, step action.UnpublishPod) error {
	return w.patch(ctx, step.Pod, fields{"labels": fields{fv1.SERVED_LABEL: nil}})
}

func (w PodWriter) annotate(ctx context.Context, step action.AnnotatePod) error {
	return w.patch(ctx, step.Pod, fields{"annotations": fields{
		objects.RevisionAnnotation:      step.Revision,
		objects.EnvironmentAnnotation:   step.EnvironmentHash,
		wellknown.CredentialsAnnotation: step.Credentials,
	}})
}

func (w PodWriter) unload(ctx context.Context, step action.UnloadFunction) error {
	return w.patch(ctx, step.Pod, fields{"annotations": fields{objects.LoadedAnnotation(step.Function): nil}})
}

func (w PodWriter) detach(ctx context.Context, step action.DetachPod) error {
	return w.patch(ctx, step.Pod, fields{
		"labels":          fields{appsv1.DefaultDeploymentUniqueLabelKey: nil, fv1.SERVED_LABEL: nil},
		"annotations":     fields{objects.DetachedAnnotation: "true"},
		"ownerReferences": step.Owners,
	})
}

func (w PodWriter) rescue(ctx context.Context, replicaSets appsclient.ReplicaSetInterface, step action.RescuePod) error {
	orphaning := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}
	if err := replicaSets.DeleteCollection(ctx, orphaning, metav1.ListOptions{LabelSelector: labels.Set(step.ReplicaSet).String()}); err != nil {
		return fmt.Errorf("deleting the ReplicaSet of pod %s: %w", step.Pod.Name, err)
	}
	return w.patch(ctx, step.Pod, fields{
		"labels":          fields{appsv1.DefaultDeploymentUniqueLabelKey: nil},
		"annotations":     fields{objects.DetachedAnnotation: "true"},
		"ownerReferences": step.Owners,
	})
}

func (w PodWriter) delete(ctx context.Context, pod podstate.Ref) error {
	err := w.Client.Delete(ctx, pod.Name, metav1.DeleteOptions{
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		GracePeriodSeconds: new(int64(quietGraceSeconds)),
	})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		w.Store.Pods.Remove(pod.UID)
	case err != nil:
		return fmt.Errorf("deleting pod %s: %w", pod.Name, err)
	default:
		w.Store.Pods.Move(podstate.Transition{Pod: pod.UID, From: podstate.Deleting, To: podstate.Deleted}, time.Now())
	}
	return nil
}

func (w PodWriter) patch(ctx context.Context, pod podstate.Ref, metadata fields) error {
	metadata["uid"] = pod.UID
	patch, err := json.Marshal(fields{"metadata": metadata})
	if err != nil {
		return err
	}
	return w.send(ctx, pod, types.MergePatchType, patch)
}

func (w PodWriter) send(ctx context.Context, pod podstate.Ref, kind types.PatchType, patch []byte) error {
	written, err := w.Client.Patch(ctx, pod.Name, kind, patch, metav1.PatchOptions{})
	switch {
	case apierrors.IsNotFound(err):
	case err != nil:
		return fmt.Errorf("patching pod %s: %w", pod.Name, err)
	default:
		w.Store.Pods.Written(written, time.Now())
	}
	return nil
}
