package proxy

import (
	"cmp"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
	"github.com/fission-mt/fission-mt/pkg/router/internal/recording"
)

// Function is one Function object, by its UID, through all its versions.
type Function struct {
	balancer *pods.Balancer
	current  atomic.Pointer[version]
	sampler  recording.Sampler
}

// version is what a call needs of a Function object, worked out once.
type version struct {
	namespace, name, uid string
	generation           int64
	headers              http.Header
	split                Split
	// recordedAs is the name in the records, which for a stand-in is that of its function. release is 0 if it has none.
	recordedAs string
	release    int

	streaming bool
	// limit bounds the whole exchange, unless it is 0. idle is 0 if the function sets none.
	limit, idle time.Duration
}

// Split gives a share of a function's calls to another. The zero Split gives none.
type Split struct {
	To      *Function
	Percent int
}

// Backend is a function as it is reached through one path.
type Backend struct {
	Function *Function
	Calls    *metrics.Calls
}

// NewFunction returns a function whose requests go to the balancer.
func NewFunction(fn *fv1.Function, balancer *pods.Balancer) *Function {
	f := &Function{balancer: balancer, sampler: recording.NewSampler()}
	f.Update(fn, Split{})
	return f
}

// Update applies to the requests that begin after it.
func (f *Function) Update(fn *fv1.Function, split Split) {
	v := &version{
		namespace: fn.Namespace, name: fn.Name, uid: string(fn.UID), generation: fn.Generation,
		limit:   seconds(cmp.Or(max(fn.Spec.FunctionTimeout, 0), fv1.DEFAULT_FUNCTION_TIMEOUT)),
		headers: http.Header{}, split: split,
		recordedAs: cmp.Or(fn.Labels[annotation.StandInLabel], naming.LabelValue(fn.Name)),
	}
	if number, err := strconv.ParseUint(fn.Annotations[wellknown.ReleaseAnnotation], 10, 31); err == nil {
		v.release = int(number)
	}
	v.headers.Set("X-Fission-Function-Uid", v.uid)
	v.headers.Set("X-Fission-Function-Name", cmp.Or(fn.Labels[annotation.StandInLabel], fn.Name))
	v.headers.Set("X-Fission-Function-Namespace", fn.Namespace)
	v.headers.Set("X-Fission-Function-Resourceversion", fn.ResourceVersion)
	if streaming := fn.Spec.Streaming; streaming != nil {
		v.streaming = true
		v.limit = seconds(streaming.MaxDurationSeconds)
		v.idle = seconds(streaming.IdleTimeoutSeconds)
	}
	f.current.Store(v)
}

// draw picks the function that runs a call of the given version. The other function's own split does not apply.
func (f *Function) draw(v *version) (*Function, *version) {
	if v.split.To == nil || rand.IntN(100) >= v.split.Percent { //nolint:gosec // Splits traffic; guards nothing.
		return f, v
	}
	return v.split.To, v.split.To.current.Load()
}

func seconds(count int) time.Duration {
	return time.Duration(min(max(count, 0), math.MaxInt32)) * time.Second
}
