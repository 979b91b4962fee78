package directory

import (
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
)

// function is a Function with what its calls need.
type function struct {
	object   *fv1.Function
	balancer *pods.Balancer
	// direct is for calls by name, without a trigger.
	direct proxy.Backend
}

func trimFunction(fn *fv1.Function) {
	fn.Spec.PodSpec = nil
	fn.Status = fv1.FunctionStatus{}
	delete(fn.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(fn.Annotations, wellknown.EnvAnnotation)
}

func (t *tenant) functionChanged(before, after *fv1.Function) {
	isFirst := after != nil && t.wantsPods.CompareAndSwap(false, true)
	if isFirst && t.added.Load() {
		t.handle.RequestResync()
	}
	defer t.waiters.wake(t.handle.Name())
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case after == nil:
		t.removeFunctionLocked(before.Name)
	case after.DeletionTimestamp != nil:
		t.removeFunctionLocked(after.Name)
	case t.functions[after.Name] == nil:
		t.addFunctionLocked(after)
	default:
		fn := t.functions[after.Name]
		fn.object = after
		fn.balancer.Update(after)
		t.updateFunctionLocked(fn)
	}
}

func (t *tenant) addFunctionLocked(object *fv1.Function) {
	balancer := t.pods.Open(object)
	fn := &function{object: object, balancer: balancer, direct: proxy.Backend{
		Function: proxy.NewFunction(object, balancer),
		Calls:    t.meter.Calls(object.Name, ""),
	}}
	t.functions[object.Name] = fn
	if object.Annotations[wellknown.SplitAnnotation] != "" {
		t.updateFunctionLocked(fn)
	}
	t.updateSplitsToLocked(object.Name)
	t.rerouteUsersLocked(object.Name)
}

func (t *tenant) removeFunctionLocked(name string) {
	fn := t.functions[name]
	if fn == nil {
		return
	}
	delete(t.functions, name)
	delete(t.splits, fn)
	t.updateSplitsToLocked(name)
	t.rerouteUsersLocked(name)
	t.pods.Close(fn.balancer)
	fn.direct.Calls.Release()
}

// updateFunctionLocked applies the function's object and its split to new calls, in one step.
func (t *tenant) updateFunctionLocked(fn *function) {
	var split proxy.Split
	name, percent, ok := parseSplit(fn.object.Annotations[wellknown.SplitAnnotation])
	if ok {
		t.splits[fn] = name
	} else {
		delete(t.splits, fn)
	}
	if other := t.functions[name]; ok && other != nil {
		split = proxy.Split{To: other.direct.Function, Percent: percent}
	}
	fn.direct.Function.Update(fn.object, split)
}

// updateSplitsToLocked follows the coming or going of a function that others may give a share of their calls.
func (t *tenant) updateSplitsToLocked(name string) {
	for fn, to := range t.splits {
		if to == name {
			t.updateFunctionLocked(fn)
		}
	}
}

// parseSplit reads a [wellknown.SplitAnnotation].
func parseSplit(value string) (function string, percent int, ok bool) {
	function, number, _ := strings.Cut(value, "=")
	percent, err := strconv.Atoi(number)
	return function, percent, err == nil && 0 <= percent && percent <= 100
}
