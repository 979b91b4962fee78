package api

import (
	"cmp"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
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
	Language string `json:"language,omitempty" enum:"nodejs,python,go,php,ruby"`
	Archive  upload `json:"archive" doc:"A zip"`
	Methods  string `json:"methods,omitempty" doc:"Separated by commas; by default GET"`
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

func (c Common) draft(methods []string) (functions.Draft, error) {
	d := functions.Draft{Name: c.Name, Entrypoint: c.Entrypoint, Timeout: c.Timeout, Environment: c.Environment}
	var errs [4]error
	d.TTL, errs[0] = parseTTL(c.TTL)
	d.Route, errs[1] = parseRoute(c.Route)
	d.Methods, errs[2] = parseMethods(methods)
	if c.TTL == "" && !c.ExpiresAt.IsZero() {
		d.Expires, errs[3] = c.ExpiresAt, checkExpiry(c.ExpiresAt)
	}
	return d, cmp.Or(errs[:]...)
}

func (s *server) createFromCode(r *request, in functionFromCode) (createdFromCode, error) {
	d, err := in.draft(in.Methods)
	if err == nil {
		d.Language = in.Language
		d.Source, err = s.codeSource(in.Code)
	}
	if err != nil {
		return createdFromCode{}, err
	}
	made, err := s.Store.Create(r.ctx, r.tenant, d)
	return createdFromCode{Name: d.Name, Package: made.Package, HTTPTrigger: made.Trigger, Route: made.Route, ExpiresAt: made.Expires}, err
}

func (s *server) createFromArchive(r *request, in functionFromArchive) (createdFromArchive, error) {
	d, err := in.draft(strings.Split(in.Methods, ","))
	if err == nil {
		d.Language = in.Language
		d.Source, err = s.archiveSource(in.Archive)
	}
	if err != nil {
		return createdFromArchive{}, err
	}
	made, err := s.Store.Create(r.ctx, r.tenant, d)
	return createdFromArchive{
		Name: d.Name, Namespace: r.tenant.Name, Environment: made.Environment, Route: made.Route, SourceType: "archive", ExpiresAt: made.Expires,
	}, err
}
