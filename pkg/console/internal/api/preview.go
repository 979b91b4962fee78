package api

import (
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

func (d Deploys) registerPreview(s *server.Server) {
	s.Add(server.Operation{
		ID: "previewFunction", Method: http.MethodPost, Path: oneFunction + "/preview", ChecksName: true, ChangesNothing: true,
		Summary: "What a PUT of the whole function would change, and which time triggers would follow. It refuses what the PUT would",
	}, server.JSON(d.preview))
}

type wantedFunction struct {
	CodeDigest string           `json:"code_digest" pattern:"^[0-9a-f]{64}$" patternDescription:"a SHA-256 in hex" doc:"That of the zip's files, as the command-line client works it out"`
	Schedules  []wantedSchedule `json:"schedules,omitempty" maxItems:"100" doc:"All that the project gives the function"`
	Settings
}

type wantedSchedule struct {
	Name    string `json:"name" maxLength:"63" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" patternDescription:"lower-case letters, digits and inner hyphens"`
	Cron    string `json:"cron"`
	Method  string `json:"method,omitempty" default:"POST"`
	Subpath string `json:"subpath,omitempty" default:"/"`
}

func (d Deploys) preview(r *server.Request, in wantedFunction) (views.Preview, error) {
	name, edit, err := d.validate(r, objects.CreateOrReplace, in.Settings)
	if err != nil {
		return views.Preview{}, err
	}
	edit.Code = &objects.Code{Digest: in.CodeDigest}
	deploy := plan.Deploy{Function: name, Language: in.Language, Request: objects.Request{Mode: objects.CreateOrReplace, Edit: edit.Whole()}}
	var schedules []plan.WantedSchedule
	for _, s := range in.Schedules {
		schedules = append(schedules, plan.WantedSchedule(s))
	}
	snapshot, forecast, err := d.Writer.Preview(r.Context(), r.Tenant, deploy, schedules)
	if err != nil {
		return views.Preview{}, err
	}
	function, _ := d.Reader.Outline(snapshot, name, callURL(r))
	return views.ShowPreview(snapshot, function, forecast), nil
}
