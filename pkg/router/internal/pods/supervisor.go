package pods

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// maxChecksPerTenant bounds the connections that stay open for calls that nobody waits for. Beyond it a call is not
// checked, and a stuck pod is found by its next timeout. The watches of single pods count too.
const maxChecksPerTenant = 256

// supervisor acts for the recovery checks of one pod's HTTP client, which calls it with no lock held.
type supervisor struct {
	balancer *Balancer
	pod      types.UID
}

func (s supervisor) BeginCheck(unattended bool) (ctx context.Context, end func(), ok bool) {
	t := s.balancer.tenant
	if unattended {
		ctx, end = context.WithCancel(t.owner.Context())
		return ctx, end, true
	}
	checks := t.checks.Add(1)
	if checks > maxChecksPerTenant {
		t.checks.Add(-1)
		return nil, nil, false
	}
	ctx, cancel := context.WithCancel(t.owner.Context())
	end = func() {
		cancel()
		t.checks.Add(-1)
	}
	return ctx, end, true
}

// Eject also keeps the requests of other functions from the pod, which an infinite environment shares among them.
func (s supervisor) Eject() (restore func()) {
	balancers := append([]*Balancer{s.balancer}, s.balancer.tenant.othersOnPod(s.balancer, s.pod)...)
	count := func(change int) {
		for _, b := range balancers {
			b.change(func(time.Time) { b.endpoints.countUnresponsive(s.pod, change) })
		}
	}
	count(1)
	return func() { count(-1) }
}

func (s supervisor) ReportStuck() (exists bool) {
	b := s.balancer
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tenant.fleet.markStuck(executorapi.FunctionActivity{Function: b.spec.Function, Pods: []types.UID{s.pod}})
	return b.endpoints.byPod[s.pod] != nil
}

func (s supervisor) CallLimits() (timeout time.Duration, streams bool) {
	b := s.balancer
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spec.callLimit, b.spec.streams
}
