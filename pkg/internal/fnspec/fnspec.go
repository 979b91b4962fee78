// Package fnspec reads a Function's settings with their defaults filled in, so that all roles read them alike.
package fnspec

import (
	"cmp"
	"math"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// unlimitedStreamSeconds is the time that a stream without maxDurationSeconds is taken to need.
const unlimitedStreamSeconds = 360

// ExecutorType is the function's executor, which is poolmgr unless it names another.
func ExecutorType(fn *fv1.Function) fv1.ExecutorType {
	return cmp.Or(fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType, fv1.ExecutorTypePoolmgr)
}

// NewestOnly reports whether [wellknown.NewestOnlyAnnotation] applies.
func NewestOnly(fn *fv1.Function) bool {
	return fn.Annotations[wellknown.NewestOnlyAnnotation] == "true" && ExecutorType(fn) == fv1.ExecutorTypePoolmgr
}

// CallLimit is how long one call of the function may take.
func CallLimit(fn *fv1.Function) time.Duration {
	seconds := cmp.Or(max(fn.Spec.FunctionTimeout, 0), fv1.DEFAULT_FUNCTION_TIMEOUT)
	if fn.Spec.Streaming != nil {
		seconds = cmp.Or(max(fn.Spec.Streaming.MaxDurationSeconds, 0), unlimitedStreamSeconds)
	}
	return time.Duration(min(seconds, math.MaxInt32)) * time.Second
}

// StandsInFor is the name in the function's [annotation.StandInLabel], or empty if it is no stand-in.
func StandsInFor(fn *fv1.Function) string { return fn.Labels[annotation.StandInLabel] }

// TakesPodsOf is the UID in the function's [wellknown.TakeOverAnnotation], or empty if that names no other function.
func TakesPodsOf(fn *fv1.Function) types.UID {
	if source := types.UID(fn.Annotations[wellknown.TakeOverAnnotation]); source != fn.UID {
		return source
	}
	return ""
}
