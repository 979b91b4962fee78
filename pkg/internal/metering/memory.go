// Package metering measures what each tenant's pods use.
package metering

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// MemoryMeter sums, over time, the memory that each tenant's running pods request.
type MemoryMeter struct {
	description *prometheus.Desc
	accounts    tenancy.Registry[*MemoryAccount]
}

// NewMemoryMeter registers the metric.
func NewMemoryMeter(registry prometheus.Registerer) *MemoryMeter {
	meter := &MemoryMeter{description: prometheus.NewDesc("fission_tenant_pod_memory_byte_seconds_total",
		"Memory that the tenant's running pods request, summed over time.", []string{"tenant"}, nil)}
	registry.MustRegister(meter)
	return meter
}

// Open begins a series that ends with the tenant.
func (m *MemoryMeter) Open(tenant *tenancy.Tenant) *MemoryAccount {
	account := &MemoryAccount{tenant: tenant.Name()}
	m.accounts.Put(tenant, account)
	return account
}

// Describe implements [prometheus.Collector].
func (m *MemoryMeter) Describe(out chan<- *prometheus.Desc) { out <- m.description }

// Collect implements [prometheus.Collector].
func (m *MemoryMeter) Collect(out chan<- prometheus.Metric) {
	for account := range m.accounts.All {
		out <- prometheus.MustNewConstMetric(m.description, prometheus.CounterValue, account.advance(0), account.tenant)
	}
}

// MemoryAccount is one tenant's part of a [MemoryMeter].
type MemoryAccount struct {
	tenant string

	mu           sync.Mutex
	bytes, total float64
	since        time.Time
}

// PodChanged takes the events of a watch that trims with [TrimMeteredPod].
func (a *MemoryAccount) PodChanged(before, after *corev1.Pod) {
	a.advance(float64(RequestedBytes(after) - RequestedBytes(before)))
}

// advance adds the time since the last call to the total, which it returns, and changes the bytes that count from now on.
func (a *MemoryAccount) advance(change float64) float64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	a.total += a.bytes * now.Sub(a.since).Seconds()
	a.bytes += change
	a.since = now
	return a.total
}

// RequestedBytes is what a pod that [TrimMeteredPod] has trimmed is billed for now. It is 0 for one that does not run.
func RequestedBytes(pod *corev1.Pod) int64 {
	if pod == nil || pod.Spec.Resources == nil {
		return 0
	}
	// A pod stays pending for as long as an init container runs.
	initializing := pod.Status.Phase == corev1.PodPending && len(pod.Status.InitContainerStatuses) > 0
	if pod.Status.Phase != corev1.PodRunning && !initializing {
		return 0
	}
	return pod.Spec.Resources.Requests.Memory().Value()
}

// TrimMeteredPod drops the spec as podstatus.TrimPod does, but keeps the memory that the scheduler sets aside for the pod.
func TrimMeteredPod(pod *corev1.Pod) {
	if len(pod.Spec.Containers) == 0 {
		// An informer may trim twice.
		return
	}
	requests := corev1.ResourceList{corev1.ResourceMemory: resource.PodRequests(pod, resource.PodResourcesOptions{})[corev1.ResourceMemory]}
	pod.Spec = corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork, Resources: &corev1.ResourceRequirements{Requests: requests}}
}
