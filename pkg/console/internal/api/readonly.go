package api

import (
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// What a GET returns can be edited and sent back. It then holds two kinds of field that the route cannot set, which
// are both readOnly in the schema. Those that only report have no type, and are ignored. Those that are settings
// have one, and are refused if they were edited.

// Reported is what a GET of a function tells besides its settings. It is exported for the schema's generator alone.
type Reported struct {
	Namespace       any `json:"namespace,omitempty" readOnly:"true"`
	Package         any `json:"package,omitempty" readOnly:"true"`
	State           any `json:"state,omitempty" readOnly:"true"`
	Error           any `json:"error,omitempty" readOnly:"true"`
	CreatedAt       any `json:"created_at,omitempty" readOnly:"true"`
	UpdatedAt       any `json:"updated_at,omitempty" readOnly:"true"`
	SourceType      any `json:"source_type,omitempty" readOnly:"true"`
	ArchiveFilename any `json:"archive_filename,omitempty" readOnly:"true"`
	Raw             any `json:"raw,omitempty" readOnly:"true"`
}

// Fixed is what no update of a function changes. It is exported for the schema's generator alone.
type Fixed struct {
	Name        string    `json:"name,omitempty" readOnly:"true"`
	Language    string    `json:"language,omitempty" readOnly:"true"`
	Environment string    `json:"environment,omitempty" readOnly:"true"`
	Route       string    `json:"route,omitempty" readOnly:"true"`
	ExpiresAt   time.Time `json:"expires_at,omitzero" readOnly:"true"`
	Reported
}

// checkUnchanged refuses each of these that is given and is not the function's own.
func (f Functions) checkUnchanged(r *server.Request, given Fixed, methods []string, code string) error {
	methods, err := parseMethods(methods)
	if err != nil || given == (Fixed{}) && len(methods) == 0 && code == "" {
		return err
	}
	current, err := f.Reader.Describe(r.Context(), r.Tenant, r.Name)
	if err != nil {
		return err
	}
	if code != "" && code != current.Code {
		return problem.Invalid("code: this route cannot change it; send it to PUT %s/functions/%s/code", server.BasePath, r.Name)
	}
	var edited string
	switch {
	case given.Name != "" && given.Name != current.Name:
		edited = "name"
	case given.Language != "" && given.Language != current.Language:
		edited = "language"
	case given.Environment != "" && given.Environment != current.Environment:
		edited = "environment"
	case given.Route != "" && normalRoute(given.Route) != normalRoute(current.Route):
		edited = "route"
	case len(methods) > 0 && !slices.Equal(slices.Sorted(slices.Values(methods)), slices.Sorted(slices.Values(current.Methods))):
		edited = "methods"
	case !given.ExpiresAt.IsZero() && (current.ExpiresAt == nil || !given.ExpiresAt.Equal(*current.ExpiresAt)):
		edited = "expires_at"
	default:
		return nil
	}
	return problem.Invalid("%s: this route cannot change it; leave it out, or delete the function and create it anew", edited)
}
