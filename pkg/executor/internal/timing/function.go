package timing

import (
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
)

// maxSeconds keeps a tenant's number of seconds from overflowing.
const maxSeconds = 10 * 365 * 24 * 3600

// IdleTimeout is how long the function's pods may go unused. It is never shorter than routers need to report a request.
func (t Timings) IdleTimeout(fn *fv1.Function) time.Duration {
	switch {
	case fn.Spec.IdleTimeout != nil:
		return max(seconds(*fn.Spec.IdleTimeout), t.UnusedAfter)
	case fnspec.ExecutorType(fn) == fv1.ExecutorTypeContainer:
		return t.ContainerIdle
	default:
		return t.Idle
	}
}

// SpecializationTimeout is how long one of the function's pods may take to start, and a request may wait for it.
func SpecializationTimeout(fn *fv1.Function) time.Duration {
	return seconds(max(fn.Spec.InvokeStrategy.ExecutionStrategy.SpecializationTimeout, fv1.DefaultSpecializationTimeOut))
}

func seconds(count int) time.Duration { return time.Duration(min(count, maxSeconds)) * time.Second }
