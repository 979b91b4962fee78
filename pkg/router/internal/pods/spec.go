package pods

import (
	"cmp"
	"math"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
)

// A start gets at least minStartSeconds, and startMarginSeconds more for the executor to say why it failed.
const (
	minStartSeconds    = 120
	startMarginSeconds = 10
)

// spec is what a balancer needs of its Function.
type spec struct {
	executorapi.Function
	// deployed is set if a Deployment runs the pods, and needsReservation if the executor picks one for each request.
	deployed, needsReservation bool
	// newestOnly is set if outdated pods never get a request.
	newestOnly bool
	// slots is how many requests a specialized pod takes at once.
	slots, maxPods int
	// waitTimeout is how long a request waits for a pod to start, and callLimit how long its call may take.
	waitTimeout, callLimit time.Duration
	streams                bool
}

func specOf(owner Owner, fn *fv1.Function) spec {
	startSeconds := min(max(fn.Spec.InvokeStrategy.ExecutionStrategy.SpecializationTimeout, minStartSeconds), math.MaxInt32)
	return spec{
		Function: executorapi.Function{
			Namespace: owner.Name(), NamespaceUID: owner.UID(),
			Name: fn.Name, UID: fn.UID, Generation: fn.Generation,
		},
		deployed:         fnspec.ExecutorType(fn) != fv1.ExecutorTypePoolmgr,
		needsReservation: executorapi.NeedsReservation(fn),
		newestOnly:       fnspec.NewestOnly(fn),
		slots:            max(fn.Spec.RequestsPerPod, 1),
		maxPods:          cmp.Or(max(fn.Spec.Concurrency, 0), fv1.DefaultConcurrency),
		waitTimeout:      time.Duration(startSeconds+startMarginSeconds) * time.Second,
		callLimit:        fnspec.CallLimit(fn),
		streams:          fn.Spec.Streaming != nil,
	}
}

// rank orders pods by the generation that they run, so that the newest can be picked. A Deployment's pods have the
// generation 0. They are the newest while the function has a Deployment, and any specialized pod is then outdated.
func (s *spec) rank(generation int64) int64 {
	switch {
	case !s.deployed:
		return generation
	case generation == 0:
		return math.MaxInt64
	default:
		return min(generation, s.Generation-1)
	}
}
