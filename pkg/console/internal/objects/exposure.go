package objects

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// ExposureAnnotation on a Function holds its [WantedExposure], in JSON. On its HTTPTrigger it holds the serial of
	// the one that was last written there. A trigger without it does not follow the Function.
	ExposureAnnotation = "fission-console/exposure"
	// RouteAnnotation on an HTTPTrigger holds the route as its user wrote it, if its path has gained the tenant's prefix.
	RouteAnnotation = "fission-console/route"

	preflightLifetime = "10m"
)

// Exposure says where a function is called, and by whom. It is no part of a release, so a rollback leaves it.
type Exposure struct {
	Route   route.Route `json:"route"`
	Methods []string    `json:"methods"`
	Public  bool        `json:"public,omitempty"`
	CORS    *CORS       `json:"cors,omitempty"`
}

// CORS says which other origins' pages may call a function.
type CORS struct {
	// A function without CORS shows null.
	_ struct{} `nullable:"true"`

	Origins     []string `json:"origins,omitempty" maxItems:"32" doc:"Such as https://app.example.com, or *. None turns CORS off"`
	Headers     []string `json:"headers,omitempty" maxItems:"32" doc:"The request headers that a page may set. By default Authorization and Content-Type"`
	Credentials bool     `json:"credentials,omitempty" doc:"Whether a page may send cookies"`
}

// Config is nil for a nil CORS.
func (c *CORS) Config() *fv1.HTTPTriggerCorsConfig {
	if c == nil {
		return nil
	}
	return &fv1.HTTPTriggerCorsConfig{AllowOrigins: c.Origins, AllowHeaders: c.Headers, AllowCredentials: c.Credentials, MaxAge: preflightLifetime}
}

// Equal disregards the order of the methods.
func (e Exposure) Equal(other Exposure) bool {
	e.Methods, other.Methods = slices.Sorted(slices.Values(e.Methods)), slices.Sorted(slices.Values(other.Methods))
	return encode(e) == encode(other)
}

// Prefixed reports whether the function's URL lies under its tenant's prefix, whatever its route. That is so if it gets
// requests without a token, for nothing else says whose they are: those of anyone, or a browser's preflights.
func (e Exposure) Prefixed() bool { return e.Public || e.CORS != nil }

// WantedExposure is what a commit has asked of the function's HTTPTrigger. The trigger is a second object, and follows.
type WantedExposure struct {
	Exposure
	// Serial differs with each commit that changes the exposure. An operator's edit of the trigger stays until then.
	Serial string `json:"serial"`
}

func (w WantedExposure) String() string { return encode(w) }

// WantedExposureOf is false for a Function whose trigger no commit has described.
func WantedExposureOf(fn *fv1.Function) (wanted WantedExposure, ok bool) {
	return wanted, json.Unmarshal([]byte(fn.Annotations[ExposureAnnotation]), &wanted) == nil
}

// TriggerName is the name of the HTTPTrigger that the console creates for a function.
func TriggerName(function string) string { return naming.DNSLabel(function, "route") }

// NewHTTPTrigger builds a function's trigger.
func NewHTTPTrigger(t tenants.Tenant, function string, wanted WantedExposure) *fv1.HTTPTrigger {
	trigger := &fv1.HTTPTrigger{ObjectMeta: newMeta(t.Name, TriggerName(function))}
	trigger.Spec.FunctionReference = Reference(function)
	Expose(trigger, t, wanted)
	return trigger
}

// Expose writes an exposure into a trigger. A public one always lies under the tenant's reserved prefix, where no other
// tenant can claim a path.
func Expose(trigger *fv1.HTTPTrigger, t tenants.Tenant, wanted WantedExposure) {
	path := wanted.Route
	// No trigger may have the root as its prefix.
	if wanted.Public || path == "/"+route.Rest {
		path = path.Under(t.RoutePrefix())
	}
	spec := &trigger.Spec
	spec.RelativeURL, spec.Prefix = string(path), nil
	if base, takesSubpaths := path.Base(); takesSubpaths {
		spec.RelativeURL, spec.Prefix = "", &base
	}
	spec.Method, spec.Methods = "", wanted.Methods
	spec.CorsConfig = wanted.CORS.Config()

	marks := map[string]string{annotation.Visibility: "private", RouteAnnotation: "", wellknown.ConfinedAnnotation: "", wellknown.PriorityAnnotation: ""}
	if path != wanted.Route {
		marks[RouteAnnotation] = string(wanted.Route)
	}
	if wanted.Public {
		marks[annotation.Visibility] = "public"
		marks[wellknown.ConfinedAnnotation] = "true"
		marks[wellknown.PriorityAnnotation] = strconv.FormatInt(path.Priority(), 10)
	}
	for key, value := range marks {
		Annotate(trigger, key, value)
	}
	Annotate(trigger, ExposureAnnotation, wanted.Serial)
}

// PathOf returns the route at which the router serves the trigger, if that is public.
func PathOf(trigger *fv1.HTTPTrigger) route.Route {
	if prefix := ptr.Deref(trigger.Spec.Prefix, ""); prefix != "" {
		return route.Route(strings.TrimSuffix(prefix, "/") + "/" + route.Rest)
	}
	return route.Route(trigger.Spec.RelativeURL)
}

// ExposureOf reads a trigger. It is empty for nil.
func ExposureOf(trigger *fv1.HTTPTrigger) Exposure {
	if trigger == nil {
		return Exposure{Methods: []string{}}
	}
	visibility := trigger.Annotations[annotation.Visibility]
	exposure := Exposure{Route: PathOf(trigger), Methods: append([]string{}, trigger.Spec.Methods...), Public: visibility == "" || visibility == "public"}
	// An operator's edit of the path outdates the annotation.
	if written := trigger.Annotations[RouteAnnotation]; written != "" && strings.HasSuffix(string(exposure.Route), written) {
		exposure.Route = route.Route(written)
	}
	if single := trigger.Spec.Method; single != "" && !slices.Contains(exposure.Methods, single) {
		exposure.Methods = append(exposure.Methods, single)
	}
	if config := trigger.Spec.CorsConfig; config != nil {
		exposure.CORS = &CORS{Origins: config.AllowOrigins, Headers: config.AllowHeaders, Credentials: config.AllowCredentials}
	}
	return exposure
}

// TriggerOf returns the function's trigger, or nil. Of several, it prefers the console's, and then goes by their order.
func TriggerOf(function string, triggers []*fv1.HTTPTrigger) (first *fv1.HTTPTrigger) {
	for _, trigger := range triggers {
		if trigger.Spec.FunctionReference.Name == function && (first == nil || trigger.Name == TriggerName(function)) {
			first = trigger
		}
	}
	return first
}
