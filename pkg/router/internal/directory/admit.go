package directory

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/router/internal/expose"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
)

// refusal is why a trigger has no route, in the words of its conditions.
type refusal struct {
	reason, message string
}

func refuse(reason, format string, args ...any) *refusal {
	return &refusal{reason: reason, message: strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")}
}

// admit is the one place that decides whether a trigger is routed. The route holds metrics until released.
func (t *tenant) admit(object *fv1.HTTPTrigger) (*table.Route[*Target], *refusal) {
	spec, name := &object.Spec, object.Name
	path, isPrefix := spec.RelativeURL, spec.Prefix != nil && *spec.Prefix != ""
	if isPrefix {
		path = *spec.Prefix
	}
	if problem := t.pathProblem(path); problem != "" {
		return nil, refuse(fv1.HTTPTriggerReasonInvalidRouteTemplate, "the path %q %s", path, problem)
	}
	patterns, err := table.PathPatterns(path, isPrefix)
	if err != nil {
		return nil, refuse(fv1.HTTPTriggerReasonInvalidRouteTemplate, "the path is not a valid template: %v", err)
	}

	methods := spec.Methods
	if spec.Method != "" && !slices.Contains(methods, spec.Method) {
		methods = append(slices.Clone(methods), spec.Method)
	}
	target := &Target{life: t.handle.Context(), keepPrefix: isPrefix && spec.KeepPrefix}
	if spec.CorsConfig != nil {
		if target.cors, err = proxy.NewCORS(spec.CorsConfig, methods); err != nil {
			return nil, refuse(fv1.HTTPTriggerReasonInvalidCorsConfig, "%v", err)
		}
	}
	if err := expose.Validate(object); err != nil {
		return nil, refuse(fv1.HTTPTriggerReasonInvalidIngressConfig, "%v", err)
	}
	weights, refusal := t.weights(spec.FunctionReference)
	if refusal != nil {
		return nil, refusal
	}

	target.requests = t.options.Metrics.Requests(path)
	for function, weight := range weights {
		target.add(weight, proxy.Backend{
			Function: t.functions[function].direct.Function,
			Calls:    t.options.Metrics.Calls(object.Namespace, function, path),
		})
	}
	return &table.Route[*Target]{
		Namespace: object.Namespace, Name: name, Created: object.CreationTimestamp.Time, Life: t.handle.Context(),
		Host: spec.Host, Patterns: patterns, Methods: table.MethodSet(methods...), Preflights: target.cors != nil,
		Target: target, RivalChanged: func() { t.changed(name) },
	}, nil
}

// pathProblem repeats the CRD's rules, which objects from older releases never had to pass.
func (t *tenant) pathProblem(path string) string {
	switch {
	case !strings.HasPrefix(path, "/"):
		return "does not begin with a slash"
	case path == "/", t.options.Reserved(path):
		return "is the router's own"
	case slices.Contains(strings.Split(path, "/"), ".."):
		return "has a '..' segment"
	default:
		return ""
	}
}

// weights returns each function's share of the requests, if all of them exist.
func (t *tenant) weights(reference fv1.FunctionReference) (map[string]int, *refusal) {
	weights := reference.FunctionWeights
	if reference.Type != fv1.FunctionReferenceTypeFunctionWeights {
		weights = map[string]int{reference.Name: 1}
	}
	positive := false
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if t.functions[name] == nil {
			return nil, refuse(fv1.HTTPTriggerReasonFunctionNotFound, "there is no function %q in this namespace", name)
		}
		if weights[name] < 0 || weights[name] > math.MaxInt32 {
			return nil, refuse(fv1.HTTPTriggerReasonFunctionNotFound, "the weight of %q is not between 0 and %d", name, math.MaxInt32)
		}
		positive = positive || weights[name] > 0
	}
	if !positive {
		return nil, refuse(fv1.HTTPTriggerReasonFunctionNotFound, "no function has a weight above 0")
	}
	return weights, nil
}
