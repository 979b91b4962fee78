package workload

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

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
func (a *MemoryAccount) PodChanged(before, after *corev1.Pod) { a.advance(held(after) - held(before)) }

func (a *MemoryAccount) advance(change float64) float64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	a.total += a.bytes * now.Sub(a.since).Seconds()
	a.bytes, a.since = a.bytes+change, now
	return a.total
}

func held(pod *corev1.Pod) float64 {
	if pod == nil || pod.Status.Phase != corev1.PodRunning || pod.Spec.Resources == nil {
		return 0
	}
	return float64(pod.Spec.Resources.Requests.Memory().Value())
}

// TrimMeteredPod drops the spec as [TrimPod] does, but keeps the sum of the containers' memory requests as the pod's own.
func TrimMeteredPod(pod *corev1.Pod) {
	if len(pod.Spec.Containers) == 0 {
		// An informer may trim twice.
		return
	}
	sum := pod.Spec.Overhead.Memory().DeepCopy()
	for _, container := range pod.Spec.Containers {
		sum.Add(*container.Resources.Requests.Memory())
	}
	for _, container := range pod.Spec.InitContainers {
		if policy := container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			sum.Add(*container.Resources.Requests.Memory())
		}
	}
	requests := corev1.ResourceList{corev1.ResourceMemory: sum}
	pod.Spec = corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork, Resources: &corev1.ResourceRequirements{Requests: requests}}
}
