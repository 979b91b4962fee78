package objects

import (
	"cmp"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
)

// Mode says whether a deploy may create a function, change one, or both.
type Mode string

// These are the modes of POST, of a PUT of some fields, and of a PUT of the whole.
const (
	CreateOnly      Mode = "create"
	UpdateOnly      Mode = "update"
	CreateOrReplace Mode = "replace"
)

// Request is what a deploy asks for. It is stored with a pending release, so that any replica can finish the deploy.
type Request struct {
	Mode Mode `json:"mode"`
	Edit `json:"edit"`
	Precondition
	// Traffic, if set, is the percentage of the calls that the release gets. Otherwise it becomes the current one.
	Traffic *int `json:"traffic,omitempty"`
}

// Precondition holds a request's If-Match and If-None-Match.
type Precondition struct {
	// Match lists ETags, or "*". It is empty if any version will do, or none.
	Match []string `json:"ifMatch,omitempty"`
	// Absent asks that the object not exist.
	Absent bool `json:"ifAbsent,omitempty"`
}

// Always reports whether it asks for nothing.
func (p Precondition) Always() bool { return len(p.Match) == 0 && !p.Absent }

// Holds takes an empty ETag for an object that does not exist.
func (p Precondition) Holds(etag string) bool {
	if etag == "" {
		return len(p.Match) == 0
	}
	return !p.Absent && (len(p.Match) == 0 || slices.Contains(p.Match, etag) || slices.Contains(p.Match, "*"))
}

// Edit changes a function. A field that is nil or zero leaves that setting as it is. One that points to a zero value,
// or is empty without being nil, brings back the default. Its fields have been validated, each by itself.
type Edit struct {
	Code        *Code             `json:"code,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Memory      *string           `json:"memory,omitempty"`
	Entrypoint  *string           `json:"entrypoint,omitempty"`
	Timeout     int               `json:"timeout,omitempty"`
	Env         map[string]string `json:"env,omitzero"`
	Secrets     []string          `json:"secrets,omitzero"`

	Route   *route.Route `json:"route,omitempty"`
	Methods []string     `json:"methods,omitzero"`
	Public  *bool        `json:"public,omitempty"`
	CORS    *CORS        `json:"cors,omitempty"`

	// TTL counts from the commit, and outranks Expires.
	TTL     time.Duration `json:"ttl,omitempty"`
	Expires *time.Time    `json:"expires,omitempty"`

	Project string `json:"project,omitempty"`
}

// Whole returns the edit that gives each setting which this one leaves out its default. The code, its language and
// the project stay.
func (e Edit) Whole() Edit {
	e.Memory = cmp.Or(e.Memory, new(""))
	e.Entrypoint = cmp.Or(e.Entrypoint, new(""))
	e.Timeout = cmp.Or(e.Timeout, fv1.DEFAULT_FUNCTION_TIMEOUT)
	e.Route = cmp.Or(e.Route, new(route.Route("")))
	e.Public = cmp.Or(e.Public, new(false))
	e.CORS = cmp.Or(e.CORS, &CORS{})
	e.Expires = cmp.Or(e.Expires, &time.Time{})
	e.Secrets = append([]string{}, e.Secrets...)
	e.Methods = append([]string{}, e.Methods...)
	if e.Env == nil {
		e.Env = map[string]string{}
	}
	return e
}

// Spec returns what the edit makes of a spec.
func (e Edit) Spec(spec Spec, languages Languages) Spec {
	if e.Environment != "" && e.Environment != spec.Environment {
		spec.Environment = e.Environment
		spec.Entrypoint = ""
	}
	spec.Code = ptr.Deref(e.Code, spec.Code)
	spec.Memory = ptr.Deref(e.Memory, spec.Memory)
	spec.Entrypoint = ptr.Deref(e.Entrypoint, spec.Entrypoint)
	spec.Timeout = cmp.Or(e.Timeout, spec.Timeout, fv1.DEFAULT_FUNCTION_TIMEOUT)
	if e.Env != nil {
		spec.Env = e.Env
	}
	if e.Secrets != nil {
		spec.Secrets = e.Secrets
	}
	if spec.Entrypoint == "" && languages.Of(spec.Environment) == "python" {
		// Other languages leave the default to their runtime, but clients expect to read Python's back.
		spec.Entrypoint = "main.main"
	}
	return spec
}

// ProjectAfter returns what the edit makes of a function's project.
func (e Edit) ProjectAfter(project string) string { return cmp.Or(e.Project, project) }

// Exposes reports whether the edit names any setting of the exposure.
func (e Edit) Exposes() bool {
	return e.Route != nil || e.Methods != nil || e.Public != nil || e.CORS != nil
}

// Exposure returns what the edit makes of an exposure.
func (e Edit) Exposure(exposure Exposure, defaultRoute route.Route) Exposure {
	exposure.Route = cmp.Or(ptr.Deref(e.Route, exposure.Route), defaultRoute)
	exposure.Public = ptr.Deref(e.Public, exposure.Public)
	if e.Methods != nil {
		exposure.Methods = e.Methods
	}
	if len(exposure.Methods) == 0 {
		exposure.Methods = []string{"GET"}
	}
	switch {
	case e.CORS == nil:
	case len(e.CORS.Origins) == 0:
		exposure.CORS = nil
	default:
		exposure.CORS = e.CORS
	}
	return exposure
}

// Expiry returns what the edit makes of the time at which a function expires, where the zero time is never.
func (e Edit) Expiry(expiry, now time.Time) time.Time {
	if e.TTL > 0 {
		return RoundUp(now.Add(e.TTL))
	}
	if expiry = ptr.Deref(e.Expires, expiry); expiry.IsZero() {
		return expiry
	}
	return RoundUp(expiry)
}
