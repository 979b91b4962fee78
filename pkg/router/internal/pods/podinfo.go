package pods

import (
	"cmp"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podInfos holds what has been found out about a tenant's pods, for as long as each has an open endpoint. A pod can have
// several: one for each function of an infinite environment, and one for each reservation that is ahead of the watch.
type podInfos struct {
	mu    sync.Mutex
	byPod map[types.UID]*podInfo
}

// podInfo is guarded by the lock of its podInfos.
type podInfo struct {
	endpoints int
	// description is the call to the agent that is under way or has succeeded, if there is one.
	description *description
	status      podStatus
}

// podStatus is the latest that is known of a pod.
type podStatus struct {
	// pod is nil until a watch has shown it.
	pod    *corev1.Pod
	source statusSource
	// changed is closed by the next change. It is nil while nobody waits for that.
	changed chan struct{}
}

// statusSource says where a pod's next status will come from.
type statusSource int

const (
	unwatched statusSource = iota
	tenantWatch
	// ownWatch is one for this pod alone. After it the source is exhausted, so that a pod cannot cause one after another.
	ownWatch
	exhausted
)

func (s *podStatus) set(pod *corev1.Pod, source statusSource) {
	if s.changed != nil {
		close(s.changed)
	}
	*s = podStatus{pod: pod, source: source}
}

// hold returns the pod's entry, which stays until release has been called as often.
func (p *podInfos) hold(pod types.UID) *podInfo {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byPod == nil {
		p.byPod = map[types.UID]*podInfo{}
	}
	if p.byPod[pod] == nil {
		p.byPod[pod] = &podInfo{}
	}
	p.byPod[pod].endpoints++
	return p.byPod[pod]
}

func (p *podInfos) release(pod types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	info := p.byPod[pod]
	info.endpoints--
	if info.endpoints > 0 {
		return
	}
	delete(p.byPod, pod)
	if info.status.source == tenantWatch {
		info.status.set(info.status.pod, unwatched)
	}
}

// noteFromTenantWatch takes an event of the tenant's watch.
func (p *podInfos) noteFromTenantWatch(before, after *corev1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch info := p.byPod[cmp.Or(after, before).UID]; {
	case info == nil:
	case after != nil:
		info.status.set(after, tenantWatch)
	case info.status.source == tenantWatch:
		info.status.set(before, unwatched)
	}
}

func (p *podInfos) noteFromOwnWatch(info *podInfo, pod *corev1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if info.status.source == ownWatch {
		info.status.set(pod, ownWatch)
	}
}

// changeSource reports false, and does nothing, if the source is not the one given.
func (p *podInfos) changeSource(info *podInfo, from, to statusSource) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if info.status.source != from {
		return false
	}
	info.status.set(info.status.pod, to)
	return true
}

func (p *podInfos) status(info *podInfo) podStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	if info.status.changed == nil {
		info.status.changed = make(chan struct{})
	}
	return info.status
}
