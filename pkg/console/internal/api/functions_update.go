package api

import (
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

type newCode struct {
	Code    string `json:"code"`
	Timeout int    `json:"timeout,omitempty" minimum:"1" maximum:"3600"`
	Entry
	Methods []string `json:"methods,omitempty" readOnly:"true" maxItems:"16"`
	Fixed
}

type newArchive struct {
	Archive input.Upload `json:"archive" doc:"A zip"`
	Timeout int          `json:"timeout,omitempty" minimum:"1" maximum:"3600"`
	Entry
	Methods []string `json:"methods,omitempty" readOnly:"true"`
	Fixed
}

type codeUpdated struct {
	Updated bool   `json:"updated"`
	Package string `json:"package"`
}

func (f Functions) updateCode(r *server.Request, in newCode) (codeUpdated, error) {
	source, err := codeSource(in.Code, f.Sizes.Code)
	if err != nil {
		return codeUpdated{}, err
	}
	return f.deploy(r, source, plan.Settings{Timeout: in.Timeout, Entrypoint: in.Entrypoint}, in.Fixed, in.Methods)
}

func (f Functions) updateArchive(r *server.Request, in newArchive) (codeUpdated, error) {
	source, err := archiveSource(in.Archive, f.Sizes.Archive)
	if err != nil {
		return codeUpdated{}, err
	}
	return f.deploy(r, source, plan.Settings{Timeout: in.Timeout, Entrypoint: in.Entrypoint}, in.Fixed, in.Methods)
}

// deploy replaces the function's code, unless the request also changes what cannot be changed: fixed, or methods.
func (f Functions) deploy(r *server.Request, source objects.Source, settings plan.Settings, fixed Fixed, methods []string) (codeUpdated, error) {
	if err := f.checkUnchanged(r, fixed, methods, ""); err != nil {
		return codeUpdated{}, err
	}
	pkg, err := f.Writer.Deploy(r.Context(), r.Tenant, r.Name, source, settings)
	return codeUpdated{Updated: true, Package: pkg}, err
}

type newTimeout struct {
	Timeout int `json:"timeout" minimum:"1" maximum:"3600" doc:"In seconds"`
	Entry
	Methods []string `json:"methods,omitempty" readOnly:"true" maxItems:"16"`
	Code    string   `json:"code,omitempty" readOnly:"true"`
	Fixed
}

type timeoutUpdated struct {
	Updated bool `json:"updated"`
	Timeout int  `json:"timeout"`
}

func (f Functions) updateTimeout(r *server.Request, in newTimeout) (timeoutUpdated, error) {
	if err := f.checkUnchanged(r, in.Fixed, in.Methods, in.Code); err != nil {
		return timeoutUpdated{}, err
	}
	err := f.Writer.UpdateSettings(r.Context(), r.Tenant, r.Name, plan.Settings{Timeout: in.Timeout, Entrypoint: in.Entrypoint})
	return timeoutUpdated{Updated: true, Timeout: in.Timeout}, err
}
