package tenancy

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// recordEvent tells of a change of ReadyCondition in the tenant's namespace. It is the only place that writes Events.
//
// client-go's recorder would not do here. It writes later, from one goroutine, so a leader that ends right after the
// condition loses the Event, and one namespace whose writes hang delays all others.
func (p *publisher) recordEvent(ctx context.Context, namespace *corev1.Namespace, wanted []corev1.NamespaceCondition) {
	before := findCondition(namespace.Status.Conditions, ReadyCondition)
	after := findCondition(wanted, ReadyCondition)
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: namespace.Name},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, Namespace: namespace.Name, UID: namespace.UID},
		Source:         corev1.EventSource{Component: p.reporter()},
		Type:           corev1.EventTypeNormal,
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
	switch {
	case !p.status.owns(ReadyCondition), before != nil && after != nil && before.Reason == after.Reason:
		return
	case after == nil:
		event.Reason, event.Message = "TenantRemoved", "the namespace is no longer a tenant"
	case after.Reason == reasonActive:
		event.Reason, event.Message = "TenantReady", after.Message
	case after.Reason == reasonFailed, after.Reason == reasonRemovalFailed:
		event.Type = corev1.EventTypeWarning
		event.Reason, event.Message = "Tenant"+after.Reason, after.Message
	default:
		return
	}
	// The name says which version of the namespace is changed, so that a retry of the change adds no Event.
	event.Name = fmt.Sprintf("%s.%s.%s", namespace.Name, namespace.ResourceVersion, strings.ToLower(event.Reason))
	_, err := p.kube.CoreV1().Events(namespace.Name).Create(ctx, event, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
		p.log.Error(err, "cannot record an Event", "namespace", namespace.Name, "reason", event.Reason)
	}
}
