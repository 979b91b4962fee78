package api

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/overview"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

const (
	oneTenant    = "/operator/tenants/{namespace}"
	updateTenant = "updateTenant"
)

// Operator serves the list of all tenants, and changes them. Anyone but an operator gets 404.
type Operator struct {
	Overview *overview.Overview
	Tenants  *tenants.Directory
	Plans    *tenants.Plans
}

// Register adds its routes.
func (o Operator) Register(s *server.Server) {
	s.Add(server.Operation{
		ID: "listTenants", Method: http.MethodGet, Path: "/operator/tenants", Needs: server.OperatorToken, ReadsRecords: true,
		Summary: "All tenants, with their owners, phases and usage. Anyone but an operator gets 404",
	}, server.Query(o.list))
	s.Add(server.Operation{
		ID: updateTenant, Method: http.MethodPut, Path: oneTenant, Needs: server.OperatorToken, Subject: o.tenantInPath,
		Summary: "Change a console tenant's plan or quota, or suspend or resume it",
	}, server.JSON(o.update))
}

func (o Operator) list(r *server.Request, query overview.Query) (overview.Page, error) {
	return o.Overview.Find(r.Context(), query)
}

func (o Operator) tenantInPath(r *server.Request) server.Subject {
	// For a name that is no tenant's, the attempt goes into the trail of the operator's own tenant, if there is one.
	t, _ := o.Overview.Named(r.HTTP.PathValue("namespace"))
	return server.Subject{Tenant: t.Identity()}
}

type tenantChange struct {
	Profile   string  `json:"profile,omitempty" maxLength:"253" doc:"One of the list's profiles"`
	Quota     *string `json:"quota,omitempty" nullable:"true" maxLength:"400" example:"functions=50" doc:"Overrides lines of the profile's quota. Empty clears it"`
	Suspended *bool   `json:"suspended,omitempty"`

	// These are in what the list gives.
	Namespace  any `json:"namespace,omitempty" readOnly:"true"`
	Source     any `json:"source,omitempty" readOnly:"true"`
	Owner      any `json:"owner,omitempty" readOnly:"true"`
	Phase      any `json:"phase,omitempty" readOnly:"true"`
	Components any `json:"components,omitempty" readOnly:"true"`
	LastError  any `json:"last_error,omitempty" readOnly:"true"`
	Usage      any `json:"usage,omitempty" readOnly:"true"`
	Month      any `json:"month,omitempty" readOnly:"true"`
}

func (c tenantChange) String() string {
	var parts []string
	if c.Profile != "" {
		parts = append(parts, "profile "+c.Profile)
	}
	if c.Quota != nil {
		parts = append(parts, "quota "+strconv.Quote(*c.Quota))
	}
	if c.Suspended != nil {
		parts = append(parts, "suspended "+strconv.FormatBool(*c.Suspended))
	}
	return strings.Join(parts, ", ")
}

func (o Operator) update(r *server.Request, in tenantChange) (overview.Tenant, error) {
	t, err := o.Overview.Named(r.HTTP.PathValue("namespace"))
	r.Subject = server.Subject{Tenant: t.Identity(), Detail: in.String()}
	switch {
	case err != nil:
		return t, err
	case r.Subject.Detail == "":
		return t, problem.Invalid("the body changes nothing; give profile, quota or suspended")
	case t.Source == overview.Static && in.Suspended != nil:
		return t, problem.New(http.StatusConflict, "the tenant %s is static, and served whatever its label; "+
			"take it out of the chart's defaultNamespace or additionalFissionNamespaces", t.Namespace)
	}
	edited, err := o.Tenants.Edit(r.Context(), t.Identity(), tenants.Edit{Profile: in.Profile, Quota: in.Quota, Suspended: in.Suspended}, o.Plans.Names())
	if err != nil {
		return t, err
	}
	return o.Overview.Edited(r.Context(), edited), nil
}
