package coldstart

import (
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

var errStopped = unavailable("the executor stopped serving the namespace")

// maxWait is how long after its arrival a request is refused for the problem, which may be nil.
func (s *Starter) maxWait(fn *fv1.Function, found *problem.Problem, timeout time.Duration) time.Duration {
	if found == nil {
		return timeout
	}
	switch found.Wait {
	case problem.NoWait:
		return 0
	case problem.WaitForWatch:
		if fnspec.StandsInFor(fn) != "" {
			// What it names was made just before it, and a refusal would fail a sound release.
			return s.Timings.CatchUp
		}
		return s.Timings.WatchLag
	case problem.WaitForCapacity:
		return s.Timings.CapacityWait
	case problem.WaitForPod:
		return s.Timings.PodProblemWait
	default:
		return timeout
	}
}

// refusal is the answer to a request that has waited for as long as [Starter.maxWait] allows.
func refusal(found *problem.Problem, timeout time.Duration) error {
	switch {
	case found == nil:
		message := fmt.Sprintf("no pod was ready within %s", timeout)
		return &executorapi.Error{Reason: executorapi.SpecializationFailed, Message: message, Hint: message}
	case found.Is(reason.AtCapacity):
		return &executorapi.Error{Reason: executorapi.CapacityExceeded, Message: found.Message, Hint: found.Hint}
	default:
		return &executorapi.Error{Reason: executorapi.SpecializationFailed, Message: found.Message, Hint: found.Hint}
	}
}

func tooManyRequests(namespace string) error {
	return &executorapi.Error{
		Reason:  executorapi.CapacityExceeded,
		Message: fmt.Sprintf("%d requests for pods of namespace %s are waiting already", maxWaitingRequests, namespace),
		Hint:    fmt.Sprintf("the limit of %d waiting cold starts is reached", maxWaitingRequests),
	}
}

func unavailable(message string) error {
	return &executorapi.Error{Reason: executorapi.Unavailable, Message: message}
}

func notFound(ref executorapi.Function) error {
	return &executorapi.Error{Reason: executorapi.NotFound, Message: fmt.Sprintf("function %s/%s does not exist", ref.Namespace, ref.Name)}
}
