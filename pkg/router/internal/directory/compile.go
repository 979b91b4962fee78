package directory

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/router/internal/expose"
	"github.com/fission-mt/fission-mt/pkg/router/internal/grants"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
)

const (
	// maxHost has room for a name in DNS and a port.
	maxHost = 260

	reasonHost    = "HostNotGranted"
	reasonIngress = "IngressNotGranted"
)

// refusal is why a trigger has no route, as its conditions say it.
type refusal struct {
	reason, message string
	// missingFunction is set if the cause is that the cache has no function of this name.
	missingFunction string
}

func refuse(reason, format string, args ...any) *refusal {
	return &refusal{reason: reason, message: strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")}
}

// isPrivate is true for any visibility but "public", so that a misspelt value exposes nothing.
func isPrivate(object *fv1.HTTPTrigger) bool {
	visibility := object.Annotations[annotation.Visibility]
	return visibility != "" && visibility != "public"
}

// isConfined is true for any value but "false", for the same reason.
func isConfined(object *fv1.HTTPTrigger) bool {
	confined := object.Annotations[wellknown.ConfinedAnnotation]
	return confined != "" && confined != "false"
}

func priorityOf(object *fv1.HTTPTrigger) (int64, *refusal) {
	value := object.Annotations[wellknown.PriorityAnnotation]
	priority, err := strconv.ParseInt(cmp.Or(value, "0"), 10, 64)
	if err != nil {
		return 0, refuse(fv1.HTTPTriggerReasonInvalidRouteTemplate, "the annotation %s must be an integer of 64 bits, not %.40q", wellknown.PriorityAnnotation, value)
	}
	return priority, nil
}

// compilesAlike reports whether two versions of a trigger have the same route. Annotations do not count as a generation.
func compilesAlike(a, b *fv1.HTTPTrigger) bool {
	return a.Generation == b.Generation && isPrivate(a) == isPrivate(b) && isConfined(a) == isConfined(b) &&
		a.Annotations[wellknown.PriorityAnnotation] == b.Annotations[wellknown.PriorityAnnotation]
}

func pathOf(spec *fv1.HTTPTriggerSpec) (path string, isPrefix bool) {
	if spec.Prefix != nil && *spec.Prefix != "" {
		return *spec.Prefix, true
	}
	return spec.RelativeURL, false
}

// cost is what the trigger takes of its tenant's instructions.
func cost(object *fv1.HTTPTrigger) (instructions int) {
	if isPrivate(object) {
		return 0
	}
	// A malformed template is refused later.
	patterns, _ := table.PathPatterns(pathOf(&object.Spec))
	for _, p := range patterns {
		instructions += p.Cost()
	}
	return instructions
}

// compileLocked turns a trigger into a route or a refusal, as far as the tenant's own objects and grants decide that.
// A trigger wants its area even while it has no route, so that it loses nothing while its function is replaced. The
// route holds metrics until its target is released.
func (t *tenant) compileLocked(object *fv1.HTTPTrigger, claimant *routeclaim.Claimant) (route *table.Route[*Target], wants routeclaim.Area, refused *refusal) {
	if !t.inForce.Has(object.Name) {
		return nil, wants, t.limit.refusal()
	}
	if isPrivate(object) {
		_, refused = weightsOf(object.Spec.FunctionReference, t.functions)
		return nil, wants, refused
	}
	path, isPrefix := pathOf(&object.Spec)
	if problem := pathProblem(path, t.options.Reserved); problem != "" {
		return nil, wants, refuse(fv1.HTTPTriggerReasonInvalidRouteTemplate, "the path %q %s", path, problem)
	}
	patterns, err := table.PathPatterns(path, isPrefix)
	if err != nil {
		return nil, wants, refuse(fv1.HTTPTriggerReasonInvalidRouteTemplate, "the path is not a valid template: %v", err)
	}
	area := routeclaim.AreaOf(object.Spec.Host, path, isPrefix)
	if refused := hostRefusal(area, t.grants, t.IsTenantHost(area.Host)); refused != nil {
		return nil, wants, refused
	}
	route, refused = t.newRouteLocked(object, patterns)
	if route != nil {
		route.Target.claimant = claimant
		route.Target.area = area
	}
	return route, area, refused
}

func hostRefusal(area routeclaim.Area, granted grants.Grants, isTenantHost bool) *refusal {
	switch {
	case len(area.Host) > maxHost || strings.ContainsRune(area.Host, 0):
		return refuse(fv1.HTTPTriggerReasonInvalidRouteTemplate, "the host is longer than %d bytes, or has a NUL", maxHost)
	case isTenantHost:
		return refuse(reasonHost, "%q lies below the router's tenant domain, where <label>.<domain> serves the triggers with no host under /<label>", area.Host)
	case area.Host != "" && !granted.Host(area.Host):
		return refuse(reasonHost, "the Namespace's annotation %s does not list %q", annotation.Hosts, area.Host)
	case area.Host == "" && area.IsRoot() && !granted.Static:
		return refuse(reasonHost, "a path that begins with a variable needs a host that the Namespace's annotation %s lists", annotation.Hosts)
	default:
		return nil
	}
}

func (t *tenant) newRouteLocked(object *fv1.HTTPTrigger, patterns []*pattern.Pattern) (*table.Route[*Target], *refusal) {
	spec, name := &object.Spec, object.Name
	path, isPrefix := pathOf(spec)
	methods := spec.Methods
	if spec.Method != "" && !slices.Contains(methods, spec.Method) {
		methods = append(slices.Clone(methods), spec.Method)
	}
	policy, err := cors.New(spec.CorsConfig, methods)
	if err != nil {
		return nil, refuse(fv1.HTTPTriggerReasonInvalidCorsConfig, "%v", err)
	}
	target := &Target{
		tenantContext: t.handle.Context(), account: t.account, trigger: object.Name,
		keepPrefix: isPrefix && spec.KeepPrefix, confined: isConfined(object), cors: policy,
	}
	if err := expose.Validate(object); err != nil {
		return nil, refuse(fv1.HTTPTriggerReasonInvalidIngressConfig, "%v", err)
	}
	priority, refused := priorityOf(object)
	if refused != nil {
		return nil, refused
	}
	weights, refused := weightsOf(spec.FunctionReference, t.functions)
	if refused != nil {
		return nil, refused
	}

	target.requests = t.meter.Requests(path)
	for function, weight := range weights {
		target.add(weight, proxy.Backend{
			Function: t.functions[function].direct.Function,
			Calls:    t.meter.Calls(function, path),
		})
	}
	return &table.Route[*Target]{
		Namespace: object.Namespace, Name: name, Priority: priority, Created: object.CreationTimestamp.Time, TenantContext: t.handle.Context(),
		Host: spec.Host, Patterns: patterns, Methods: table.MethodSet(methods...), Preflights: target.cors != nil,
		Target: target, RivalChanged: func() { t.changed(name) },
	}, nil
}

// pathProblem repeats the CRD's rules, which objects from older releases never had to pass.
func pathProblem(path string, isReserved func(path string) bool) string {
	switch {
	case !strings.HasPrefix(path, "/"):
		return "does not begin with a slash"
	case path == "/", isReserved(path):
		return "is the router's own"
	case slices.Contains(strings.Split(path, "/"), ".."):
		return "has a '..' segment"
	default:
		return ""
	}
}

// weightsOf returns each function's share of the requests, if all of them exist.
func weightsOf(reference fv1.FunctionReference, functions map[string]*function) (map[string]int, *refusal) {
	weights := reference.FunctionWeights
	if reference.Type != fv1.FunctionReferenceTypeFunctionWeights {
		weights = map[string]int{reference.Name: 1}
	}
	positive := false
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if functions[name] == nil {
			refused := refuse(fv1.HTTPTriggerReasonFunctionNotFound, "there is no function %q in this namespace", name)
			refused.missingFunction = name
			return nil, refused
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
