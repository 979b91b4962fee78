package functions

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// claimAnnotation holds the labels that a claimed pod is about to get. With them it leaves its pool, and the
	// making of its successor would compete with its start for the API server and the node.
	claimAnnotation = "fission.io/claim"
	// headStart is how long a start may keep the pool from being refilled.
	headStart = 100 * time.Millisecond
)

// claim gives a pod to the function durably, before it gets any code. The patch's "test" operations let
// only one executor have it.
func (t *tenant) claim(ctx context.Context, object *corev1.Pod, v version) (*corev1.Pod, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	entry := func(in, key string) string { return "/metadata/" + in + "/" + strings.ReplaceAll(key, "/", "~1") }
	labels, err := json.Marshal(objects.ClaimLabels(v.fn))
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal([]operation{
		{"test", "/metadata/uid", object.UID},
		{"test", entry("labels", fv1.MANAGED), "true"},
		{"test", entry("annotations", claimAnnotation), nil},
		{"add", entry("annotations", claimAnnotation), string(labels)},
		{"add", entry("annotations", objects.RevisionAnnotation), v.revision},
		{"add", entry("annotations", wellknown.RestartsAnnotation), strconv.Itoa(podstatus.Restarts(object))},
	})
	if err != nil {
		return nil, err
	}
	return t.writeOnce(ctx, object.Name, v, func(ctx context.Context) (*corev1.Pod, error) {
		return t.Kube.CoreV1().Pods(t.namespace).Patch(ctx, object.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	})
}

// claimOf is nil unless the pod is claimed and still in its pool.
func claimOf(object *corev1.Pod) (labels map[string]string) {
	// Only we write the annotation, and without it there is nothing to decode.
	_ = json.Unmarshal([]byte(object.Annotations[claimAnnotation]), &labels)
	return labels
}

// showClaim lets all else take a claimed pod for the function's, whichever leader claimed it.
func showClaim(object *corev1.Pod) {
	if labels := claimOf(object); labels != nil {
		object.Labels = maputil.Merge(object.Labels, labels)
	}
}

// handOverAfter takes a claimed pod out of its pool once it has loaded its code, or has had its head start. It does
// not wait behind the tenant's edits, as the reconciler would, which repeats it after a failure.
func (t *tenant) handOverAfter(loading <-chan struct{}, p *pod, claimed *corev1.Pod, fn *fv1.Function) {
	t.handle.Go(func(ctx context.Context) {
		select {
		case <-loading:
		case <-time.After(headStart):
		}
		ctx, cancel := context.WithTimeout(t.startAllowance.Context(ctx), requestTimeout)
		defer cancel()
		_ = t.handOver(ctx, claimed, fn)
		t.locked(func() { p.handingOver = false })
		t.functionQueue.Add(string(fn.UID))
	})
}

func (t *tenant) handOver(ctx context.Context, claimed *corev1.Pod, fn *fv1.Function) error {
	return t.patchPodMetadata(ctx, claimed.Name, map[string]any{
		"uid":             claimed.UID,
		"labels":          claimOf(claimed),
		"annotations":     map[string]any{claimAnnotation: nil},
		"ownerReferences": t.Objects.Owner("Function", fn),
	})
}
