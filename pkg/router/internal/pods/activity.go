package pods

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// activePods lists the endpoints of one function that belong in the next activity report. It includes pods that have
// left the function but still have a request, which the executor lets finish.
type activePods struct {
	endpoints []*endpoint
}

// add notes a use of the endpoint, and reports whether the list was empty.
func (a *activePods) add(e *endpoint) (first bool) {
	e.used = true
	if e.listed {
		return false
	}
	e.listed = true
	a.endpoints = append(a.endpoints, e)
	return len(a.endpoints) == 1
}

// beginReport returns the pods for a report. Those that still have a request count as used for the next one too.
func (a *activePods) beginReport() (pods []types.UID) {
	for _, e := range a.endpoints {
		pods = append(pods, e.Pod)
		e.used = e.load() > 0
	}
	return pods
}

// endReport removes the pods that have not been used since beginReport, unless the report was not delivered.
func (a *activePods) endReport(delivered bool) {
	a.endpoints = slices.DeleteFunc(a.endpoints, func(e *endpoint) bool {
		e.listed = e.used || !delivered && !e.closed
		return !e.listed
	})
}

func (b *Balancer) beginReport() executorapi.FunctionActivity {
	b.mu.Lock()
	defer b.mu.Unlock()
	return executorapi.FunctionActivity{Function: b.spec.Function, Pods: b.active.beginReport()}
}

func (b *Balancer) endReport(delivered bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.active.endReport(delivered)
	if len(b.active.endpoints) > 0 {
		b.tenant.fleet.markActive(b)
	}
}
