package views

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// maxLogBytes are read of each pod.
const maxLogBytes = 512 << 10

// Logs are those of the function's present pods, and of its last build.
type Logs struct {
	Lines    []LogLine `json:"lines" nullable:"false" doc:"Oldest first"`
	BuildLog string    `json:"build_log,omitempty"`
}

// LogLine is one line that a pod wrote.
type LogLine struct {
	Time time.Time `json:"time"`
	Pod  string    `json:"pod"`
	Text string    `json:"text"`
}

// Logs returns the last lines after a time, which may be zero.
func (r *Reader) Logs(ctx context.Context, t tenants.Tenant, name string, tail int, after time.Time) (Logs, error) {
	fn, pkg, err := r.withPackage(ctx, t, name)
	if err != nil {
		return Logs{}, err
	}
	client := r.store.Clients.Kube.CoreV1().Pods(t.Name)
	selector, err := r.podSelector(ctx, fn)
	if err != nil {
		return Logs{}, err
	}
	pods, err := client.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return Logs{}, err
	}
	lines := []LogLine{}
	for _, pod := range pods.Items {
		text, err := lastLines(ctx, client, &pod, tail)
		if apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) {
			// The pod has just gone, or has not started.
			continue
		} else if err != nil {
			return Logs{}, err
		}
		for line := range strings.Lines(string(text)) {
			stamp, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil && at.After(after) {
				lines = append(lines, LogLine{Time: at, Pod: pod.Name, Text: rest})
			}
		}
	}
	slices.SortStableFunc(lines, func(a, b LogLine) int { return a.Time.Compare(b.Time) })
	return Logs{Lines: lines[max(0, len(lines)-tail):], BuildLog: pkg.Status.BuildLog}, nil
}

// podSelector also selects the pods of the function's stand-ins, which serve a split or have just proved a release.
func (r *Reader) podSelector(ctx context.Context, fn *fv1.Function) (string, error) {
	standIns, err := r.store.ListMetadata(ctx, fn.Namespace, plan.Functions, wellknown.StandInLabel+"="+naming.LabelValue(fn.Name))
	uids := []string{string(fn.UID)}
	for _, standIn := range standIns {
		uids = append(uids, string(standIn.GetUID()))
	}
	return fv1.FUNCTION_UID + " in (" + strings.Join(uids, ",") + ")", err
}

// lastLines asks for fewer while they are over the limit, which would cut off the newest.
func lastLines(ctx context.Context, client typedcorev1.PodInterface, pod *corev1.Pod, tail int) ([]byte, error) {
	for {
		text, err := client.GetLogs(pod.Name, &corev1.PodLogOptions{
			Container: pod.Annotations[wellknown.MainContainerAnnotation], Timestamps: true,
			TailLines: new(int64(tail)), LimitBytes: new(int64(maxLogBytes)),
		}).DoRaw(ctx)
		if err != nil || len(text) < maxLogBytes || tail == 1 {
			return text, err
		}
		tail = max(1, min(tail, bytes.Count(text, []byte("\n")))/2)
	}
}
