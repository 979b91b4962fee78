package pods

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// postmortemTimeout outlasts the second or two that a kubelet takes to report the end of a container.
const postmortemTimeout = 5 * time.Second

// PodReader reads one namespace's pods from the API server.
type PodReader interface {
	List(context.Context, metav1.ListOptions) (*corev1.PodList, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// OutOfMemory is for a call that has broken off. If the pod's runtime was killed for memory, it returns a sentence that
// says so, and otherwise "". It waits for the pod's status only if the runtime is gone.
func (s Slot) OutOfMemory(ctx context.Context) string {
	t, e := s.balancer.tenant, s.endpoint
	before := t.infos.status(e.info).pod
	reported := before != nil && runtimeHasEnded(before, before)
	if !reported && !e.client.RuntimeIsGone(ctx) {
		return ""
	}
	// A request that failed to connect would have the executor delete the pod, perhaps before it has its status.
	restore := supervisor{balancer: s.balancer, pod: e.Pod}.Eject()
	defer restore()
	ctx, cancel := context.WithTimeout(ctx, t.fleet.options.PostmortemTimeout)
	defer cancel()
	for {
		now := t.infos.status(e.info)
		before = cmp.Or(before, now.pod)
		switch {
		case now.pod != nil && runtimeHasEnded(before, now.pod):
			return podstatus.OutOfMemory(now.pod)
		case now.source == exhausted:
			return ""
		case now.source == unwatched && t.infos.changeSource(e.info, unwatched, ownWatch):
			t.owner.Go(func(context.Context) { s.watchPod() })
		}
		select {
		case <-now.changed:
		case <-ctx.Done():
			return ""
		}
	}
}

// runtimeHasEnded tells the present end of a runtime from an earlier one, whose reason a pod's status still shows.
func runtimeHasEnded(before, now *corev1.Pod) bool {
	return podstatus.RuntimeRestarted(now) || podstatus.Restarts(now) > podstatus.Restarts(before) ||
		slices.ContainsFunc(now.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running == nil })
}

// watchPod follows a pod that the tenant's watch does not show: it is not published yet, is draining, or is a onceOnly
// function's. Its endpoint does not have its name, so it is found by its address.
func (s Slot) watchPod() {
	t, e := s.balancer.tenant, s.endpoint
	defer t.infos.changeSource(e.info, ownWatch, exhausted)
	ctx, end, ok := supervisor{balancer: s.balancer, pod: e.Pod}.BeginCheck(false)
	if !ok {
		return
	}
	defer end()
	ctx, cancel := context.WithTimeout(ctx, t.fleet.options.PostmortemTimeout)
	defer cancel()
	note := func(pod *corev1.Pod) {
		podstatus.TrimPod(pod)
		t.infos.noteFromOwnWatch(e.info, pod)
	}

	reader := t.fleet.options.Pods(t.owner.Name())
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("status.podIP", hostOf(e.Endpoint)).String()}
	list, err := reader.List(ctx, options)
	if err != nil {
		return
	}
	at := slices.IndexFunc(list.Items, func(pod corev1.Pod) bool { return pod.UID == e.Pod })
	if at < 0 {
		return
	}
	note(&list.Items[at])

	options.ResourceVersion = list.ResourceVersion
	options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, list.Items[at].Name).String()
	events, err := reader.Watch(ctx, options)
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		pod, isPod := event.Object.(*corev1.Pod)
		if !isPod {
			return
		}
		note(pod)
		if event.Type == watch.Deleted {
			return
		}
	}
}
