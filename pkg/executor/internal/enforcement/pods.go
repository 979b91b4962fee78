package enforcement

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/internal/netprobe"
)

// pair is the two pods of one probe. Each is the newest version known, and at first what is to be made.
type pair struct {
	api            typedcorev1.PodInterface
	timings        Timings
	server, client *corev1.Pod
}

// newPair makes no request. The names are fixed, so that RBAC and admission can confine the executor to them.
func newPair(cfg Config, template *corev1.PodTemplate) *pair {
	newPod := func(side string) *corev1.Pod {
		from := template.Template.DeepCopy()
		from.Spec.ActiveDeadlineSeconds = new(int64(math.Ceil(cfg.Timings.probeTimeout().Seconds())))
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name:            name + "-" + side,
				Labels:          from.Labels,
				Annotations:     from.Annotations,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "PodTemplate", Name: template.Name, UID: template.UID}},
			},
			Spec: from.Spec,
		}
	}
	return &pair{api: cfg.Kube.CoreV1().Pods(cfg.Namespace), timings: cfg.Timings, server: newPod("server"), client: newPod("client")}
}

// run replaces any earlier pods by new ones, and returns the client's result.
func (p *pair) run(ctx context.Context) (netprobe.Result, error) {
	if err := p.delete(ctx); err != nil {
		return netprobe.Result{}, err
	}
	cfg := netprobe.Config{ID: rand.Text()}
	err := p.start(ctx, p.server, cfg, p.timings.PodStart, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != ""
	})
	if err != nil {
		return netprobe.Result{}, err
	}

	cfg.Server, err = netip.ParseAddr(p.server.Status.PodIP)
	if err != nil {
		return netprobe.Result{}, fmt.Errorf("the address of the pod %s: %w", p.server.Name, err)
	}
	cfg.Settle = p.timings.Settle
	cfg.Timeout = p.timings.Client
	err = p.start(ctx, p.client, cfg, p.timings.PodStart+p.timings.Client, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded && termination(pod) != nil
	})
	if err != nil {
		return netprobe.Result{}, err
	}
	return netprobe.ParseResult(termination(p.client).Message), nil
}

// start creates the pod, and keeps it up to date until it has got far enough.
func (p *pair) start(ctx context.Context, pod *corev1.Pod, cfg netprobe.Config, timeout time.Duration, farEnough func(*corev1.Pod) bool) error {
	argument, err := json.Marshal(cfg)
	if err != nil {
		return err
	}
	pod.Spec.Containers[0].Args = []string{string(argument)}
	created, err := p.api.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("creating the pod %s: %w", pod.Name, err)
	}
	*pod = *created

	err = wait.PollUntilContextTimeout(ctx, p.timings.Poll, timeout, false, func(ctx context.Context) (bool, error) {
		current, err := p.api.Get(ctx, pod.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && current.UID != created.UID:
			return false, errors.New("it was deleted")
		case apierrors.IsForbidden(err):
			return false, err
		case err != nil:
			// The API server may be back in time.
			return false, nil
		}
		*pod = *current
		if ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed; ended && !farEnough(pod) {
			return false, errors.New("it ended: " + describe(pod))
		}
		return farEnough(pod), nil
	})
	switch {
	case wait.Interrupted(err):
		return fmt.Errorf("the pod %s took over %s: %s", pod.Name, timeout, describe(pod))
	case err != nil:
		return fmt.Errorf("the pod %s: %w", pod.Name, err)
	default:
		return nil
	}
}

// delete gives no grace, so that the names are free at once, even if the pods' node is gone.
func (p *pair) delete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, p.timings.Request)
	defer cancel()
	var errs []error
	for _, pod := range []*corev1.Pod{p.client, p.server} {
		if err := p.api.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("deleting the pod %s: %w", pod.Name, err))
		}
	}
	return errors.Join(errs...)
}

// termination is nil until the pod's one container has ended.
func termination(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	if len(pod.Status.ContainerStatuses) == 0 {
		return nil
	}
	return pod.Status.ContainerStatuses[0].State.Terminated
}

// describe says in Kubernetes' words why the pod has got no further.
func describe(pod *corev1.Pod) string {
	if pod.Status.Reason != "" {
		return pod.Status.Reason + ": " + pod.Status.Message
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return waiting.Reason + ": " + waiting.Message
		}
		if ended := container.State.Terminated; ended != nil {
			return ended.Reason + ": " + ended.Message
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Reason + ": " + condition.Message
		}
	}
	return "it is " + string(pod.Status.Phase)
}
