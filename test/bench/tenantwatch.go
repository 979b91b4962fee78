package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// tenantWatch follows the namespaces whose names have a prefix, and their quotas. Unlike polling, it misses no
// change, and adds no load.
type tenantWatch struct {
	mu         sync.Mutex
	namespaces map[string]*corev1.Namespace
	podQuotas  map[string]int64
	unready    []string
}

func watchTenants(ctx context.Context, kube kubernetes.Interface, prefix string) *tenantWatch {
	w := &tenantWatch{namespaces: map[string]*corev1.Namespace{}, podQuotas: map[string]int64{}}
	go informer.Follow(ctx, informer.Namespaces(kube.CoreV1().Namespaces()), metav1.NamespaceAll, logr.Discard(), func(before, after *corev1.Namespace) {
		if strings.HasPrefix(cmp.Or(after, before).Name, prefix) && after != nil {
			w.namespaceChanged(before, after)
		}
	}, func() {})
	go informer.Follow(ctx, tenancy.Kind[*corev1.ResourceQuota]{
		Resource: "resourcequotas",
		Client:   tenancy.ClientFor(kube.CoreV1().ResourceQuotas),
	}, metav1.NamespaceAll, logr.Discard(), func(_, after *corev1.ResourceQuota) {
		if after != nil && strings.HasPrefix(after.Namespace, prefix) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.podQuotas[after.Namespace] = after.Spec.Hard.Pods().Value()
		}
	}, func() {})
	return w
}

func isReady(namespace *corev1.Namespace) bool {
	return namespace != nil && slices.ContainsFunc(namespace.Status.Conditions, func(c corev1.NamespaceCondition) bool {
		return c.Type == tenancy.ReadyCondition && c.Status == corev1.ConditionTrue
	})
}

// namespaceChanged notes a tenant that was ready and is no longer, and any whose onboarding or removal fails.
func (w *tenantWatch) namespaceChanged(before, after *corev1.Namespace) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.namespaces[after.Name] = after
	failed := slices.ContainsFunc(after.Status.Conditions, func(c corev1.NamespaceCondition) bool { return strings.HasSuffix(c.Reason, "Failed") })
	fellBack := after.Labels[tenancy.ManagedLabel] == "true" && isReady(before) && !isReady(after)
	if (failed || fellBack) && !slices.Contains(w.unready, after.Name) {
		w.unready = append(w.unready, after.Name)
	}
}

// takeUnready returns those that were noted since the last call.
func (w *tenantWatch) takeUnready() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	unready := w.unready
	w.unready = nil
	return unready
}

type tenantCount struct{ ready, withConditions int }

func (w *tenantWatch) count() (found tenantCount) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, namespace := range w.namespaces {
		if isReady(namespace) {
			found.ready++
		}
		if len(namespace.Status.Conditions) > 0 {
			found.withConditions++
		}
	}
	return found
}

func (w *tenantWatch) withPodQuota(pods int64) (count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, quota := range w.podQuotas {
		if quota == pods {
			count++
		}
	}
	return count
}
