package api

import (
	"cmp"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// Entry is exported, like Common, for the schema's generator alone.
type Entry struct {
	Entrypoint string `json:"entrypoint,omitempty" maxLength:"256" pattern:"^[^\\x00-\\x20\\x7f]+$" patternDescription:"a name such as main.handler, without spaces" doc:"For python the default is main.main"`
}

// Common is what a function takes both as JSON and as a form.
type Common struct {
	Name string `json:"name" maxLength:"57" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" patternDescription:"lower-case letters, digits and inner hyphens"`
	Entry
	Route   string `json:"route,omitempty" maxLength:"256" doc:"By default /<first 12 hex digits of the namespace>/<name>"`
	Timeout int    `json:"timeout,omitempty" minimum:"1" maximum:"3600" default:"60" doc:"In seconds"`
	TTL     string `json:"ttl,omitempty" example:"12h" doc:"A positive number and m, h or d. The function is deleted when it runs out"`

	Environment string    `json:"environment,omitempty" maxLength:"253" doc:"In place of language"`
	ExpiresAt   time.Time `json:"expires_at,omitzero" doc:"In place of ttl, which outranks it"`
	Reported
}

type functionFromCode struct {
	Common
	Language string   `json:"language,omitempty" enum:"nodejs,python,go,php,ruby"`
	Code     string   `json:"code"`
	Methods  []string `json:"methods,omitempty" maxItems:"16" doc:"By default GET"`
}

type functionFromArchive struct {
	Common
	Language string       `json:"language,omitempty" enum:"nodejs,python,go,php,ruby"`
	Archive  input.Upload `json:"archive" doc:"A zip"`
	Methods  []string     `json:"methods,omitempty" doc:"Separated by commas; by default GET"`
}

type createdFromCode struct {
	Name        string     `json:"name"`
	Package     string     `json:"package"`
	HTTPTrigger string     `json:"httptrigger"`
	Route       string     `json:"route"`
	ExpiresAt   *time.Time `json:"expires_at" nullable:"true"`
}

type createdFromArchive struct {
	Name        string     `json:"name"`
	Namespace   string     `json:"namespace"`
	Environment string     `json:"environment"`
	Route       string     `json:"route"`
	SourceType  string     `json:"source_type" enum:"archive"`
	ExpiresAt   *time.Time `json:"expires_at" nullable:"true"`
}

func (f Functions) createFromCode(r *server.Request, in functionFromCode) (createdFromCode, error) {
	draft, err := in.draft(in.Language, in.Methods, f.Clock.Now())
	if err != nil {
		return createdFromCode{}, err
	}
	draft.Source, err = codeSource(in.Code, f.Sizes.Code)
	if err != nil {
		return createdFromCode{}, err
	}
	created, err := f.Writer.CreateFunction(r.Context(), r.Tenant, draft)
	return createdFromCode{Name: in.Name, Package: created.Package, HTTPTrigger: created.Trigger, Route: created.Route, ExpiresAt: created.Expires}, err
}

func (f Functions) createFromArchive(r *server.Request, in functionFromArchive) (createdFromArchive, error) {
	draft, err := in.draft(in.Language, in.Methods, f.Clock.Now())
	if err != nil {
		return createdFromArchive{}, err
	}
	draft.Source, err = archiveSource(in.Archive, f.Sizes.Archive)
	if err != nil {
		return createdFromArchive{}, err
	}
	created, err := f.Writer.CreateFunction(r.Context(), r.Tenant, draft)
	return createdFromArchive{
		Name: in.Name, Namespace: r.Tenant.Name, Environment: created.Environment, Route: created.Route, SourceType: "archive", ExpiresAt: created.Expires,
	}, err
}

// draft validates all but the code.
func (c Common) draft(language string, methods []string, now time.Time) (objects.Draft, error) {
	ttl, ttlErr := parseTTL(c.TTL)
	route, routeErr := parseRoute(c.Route)
	methods, methodsErr := parseMethods(methods)
	var expiryErr error
	if c.TTL == "" && !c.ExpiresAt.IsZero() {
		expiryErr = checkExpiry(c.ExpiresAt, now)
	}
	return objects.Draft{
		Name: c.Name, Language: language, Environment: c.Environment, Entrypoint: c.Entrypoint,
		Route: route, Methods: methods, Timeout: c.Timeout, TTL: ttl, Expires: c.ExpiresAt,
	}, cmp.Or(ttlErr, routeErr, methodsErr, expiryErr)
}
