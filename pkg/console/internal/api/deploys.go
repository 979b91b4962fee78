package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/authz"
	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

// Deploys serves the routes that create a function or change it.
type Deploys struct {
	Reader *views.Reader
	Writer *changes.Writer
	Sizes  server.Sizes
	Clock  clock.PassiveClock
	// RouterLogin says that the router lets nobody in without the operator's token, so that no function can be public.
	RouterLogin bool
}

// Register adds its routes.
func (d Deploys) Register(s *server.Server) {
	add := func(op server.Operation, handlers ...server.Handler) {
		op.Subject = functionInBody
		op.AlsoStatus, op.Conditional = append(op.AlsoStatus, http.StatusAccepted), op.Method == http.MethodPut
		s.Add(op, handlers...)
	}
	add(server.Operation{ID: "createFunction", Method: http.MethodPost, Path: "/functions", Summary: "Create a function from code or a zip", Status: http.StatusCreated},
		server.JSONWithQuery(d.createFromCode), server.FormWithQuery(d.createFromArchive))
	add(server.Operation{
		ID: "putFunction", Method: http.MethodPut, Path: oneFunction, Summary: "Create or replace the whole function",
		AlsoStatus: []int{http.StatusCreated}, ChecksName: true,
	}, server.JSONWithQuery(d.putFromCode), server.FormWithQuery(d.putFromArchive))
	add(server.Operation{ID: "updateSettings", Method: http.MethodPut, Path: oneFunction + "/settings", Summary: "Change the settings that are given"},
		server.JSONWithQuery(d.updateSettings))
	add(server.Operation{ID: "updateCode", Method: http.MethodPut, Path: oneFunction + "/code", Summary: "Replace the code, and the settings that are given"},
		server.JSONWithQuery(d.updateCode))
	add(server.Operation{ID: "updateArchive", Method: http.MethodPut, Path: oneFunction + "/archive", Summary: "Replace the code by a zip, and the settings that are given"},
		server.FormWithQuery(d.updateArchive))
	add(server.Operation{ID: "updateFiles", Method: http.MethodPut, Path: oneFunction + "/files", Summary: "Write or remove files of a small zip", Fetches: filesMemory},
		server.JSONWithQuery(d.updateFiles))
	add(server.Operation{ID: "updateTimeout", Method: http.MethodPut, Path: oneFunction + "/timeout", Summary: "Change the timeout, and the other settings that are given"},
		server.JSONWithQuery(d.updateTimeout))
	d.registerPreview(s)
}

// functionInBody is for a body that has been refused before its name was looked at.
func functionInBody(r *server.Request) server.Subject {
	var body struct{ Name string }
	if r.Name == "" && r.Subject.Function == "" {
		// What is not there or is no text stays empty.
		_ = json.Unmarshal(r.Body, &body)
	}
	return server.Subject{Function: body.Name}
}

type deployQuery struct {
	Wait    *bool `json:"wait,omitempty" doc:"False answers 202 at once. By default the reply waits up to 60 s for the release"`
	Traffic *int  `json:"traffic,omitempty" minimum:"0" maximum:"100" doc:"The new release's percentage of the calls. By default it becomes the current one"`
}

// The bodies of deploys.
type (
	withCode struct {
		Code string `json:"code"`
		Settings
	}
	withArchive struct {
		Archive input.Upload `json:"archive" doc:"A zip"`
		Settings
	}
	withOptionalCode struct {
		Code string `json:"code,omitempty" doc:"Left out, the function's code stays"`
		Settings
	}
	withOptionalArchive struct {
		Archive *input.Upload `json:"archive,omitempty" doc:"A zip. Left out, the function's code stays"`
		Settings
	}
)

// Progress is in the reply to every deploy. It is exported for the schema's generator alone.
type Progress struct {
	URL     string `json:"url" doc:"Where to call the function"`
	Release int    `json:"release" doc:"The number of the release that runs what was sent"`
	State   string `json:"state" enum:"queued,building,loading,live,ready" doc:"That release's. With 202, GET it to see how it ends"`
	Warning string `json:"warning,omitempty" doc:"Set if the change is stored, but a router has not confirmed it"`
}

// deployed is a deploy's outcome, from which each route takes its reply.
type deployed struct {
	changes.Result
	// function lacks its code.
	function views.Description
	progress Progress
	etag     string
}

// replyTo answers 202 while the release is under way.
func replyTo[T any](d deployed, body T) server.Reply[T] {
	if d.Release.State == objects.Pending {
		return server.Reply[T]{Status: http.StatusAccepted, Body: body}
	}
	return server.Reply[T]{ETag: d.etag, Body: body}
}

// etagAfter is empty unless the function is as the deploy left it. The ETag of a deploy or a rollback that has followed
// would let the sender overwrite what it has not seen.
func etagAfter(result changes.Result, function views.Description, request objects.Request) string {
	newest, _ := result.Snapshot.History(function.Name).Last(objects.Release.Proved)
	if number := result.Release.Number; function.Release == number || request.Traffic != nil && newest.Number == number {
		return function.ETag
	}
	return ""
}

// validate checks all that needs no look at the tenant.
func (d Deploys) validate(r *server.Request, mode objects.Mode, settings Settings) (name string, _ objects.Edit, _ error) {
	name, nameErr := settings.functionName(r.Name, mode)
	edit, err := settings.edit(d.Clock.Now())
	if err == nil && d.RouterLogin && settings.Access == "public" {
		err = problem.Invalid("access: no function can be public here, since the router asks everyone for a login; ask your operator")
	}
	return name, edit, cmp.Or(nameErr, err)
}

// deploy validates the settings before it reads the source, which may take long.
func (d Deploys) deploy(r *server.Request, mode objects.Mode, settings Settings, query deployQuery, read func() (source, error)) (deployed, error) {
	name, edit, settingsErr := d.validate(r, mode, settings)
	r.Subject.Function = name
	precondition, preconditionErr := preconditionOf(r)
	if err := cmp.Or(settingsErr, preconditionErr); err != nil {
		return deployed{}, err
	}
	code, err := read()
	if err != nil {
		return deployed{}, err
	}
	if mode == objects.CreateOrReplace && code.code == nil && settings.Language == "" && settings.Environment == "" {
		// Such a body is empty by mistake, or was meant to change a few settings, and would reset all others.
		return deployed{}, problem.Invalid("language: this replaces the whole function, and needs its code or its language; "+
			"to change some settings, send them to PUT /functions/%s/settings", name)
	}
	if edit.Code = code.code; mode != objects.UpdateOnly {
		edit = edit.Whole()
	}
	if code.basedOn != "" && (len(precondition.Match) == 0 || slices.Contains(precondition.Match, "*")) {
		precondition.Match = []string{code.basedOn}
	}
	request := objects.Request{Mode: mode, Edit: edit, Precondition: precondition}
	if ptr.Deref(query.Traffic, 100) < 100 {
		request.Traffic = query.Traffic
	}
	result, err := d.Writer.Deploy(r.Context(), r.Tenant, changes.Deploy{
		Deploy:  plan.Deploy{Function: name, Author: authorOf(r.Caller), Actor: r.Caller.Name, Request: request, Language: settings.Language, Uninstalled: code.uninstalled},
		Content: code.content, NoWait: !ptr.Deref(query.Wait, true),
	})
	if err != nil {
		return deployed{}, err
	}
	r.Subject.Detail = fmt.Sprintf("release %d", result.Release.Number)
	function, _ := d.Reader.Outline(result.Snapshot, name, callURL(r))
	return deployed{Result: result, function: function, progress: progressOf(result, function), etag: etagAfter(result, function, request)}, nil
}

func progressOf(result changes.Result, function views.Description) Progress {
	release := result.Release
	if shown, ok := result.Snapshot.History(release.Function).Numbered(release.Number); ok && shown.Proved() == release.Proved() && shown.Failure == nil {
		release = shown
	}
	return Progress{URL: function.URL, Release: release.Number, State: views.ShowRelease(result.Snapshot, release).State, Warning: result.Warning}
}

// authorOf never gives a demo token's subject, which is the token itself.
func authorOf(caller authz.Principal) string {
	if !caller.IsPerson() {
		return fmt.Sprintf("%.200s", caller.Name)
	}
	return fmt.Sprintf("%.200s", cmp.Or(caller.Email, caller.Namespace))
}

func (d Deploys) fromCode(code string) func() (source, error) {
	return func() (source, error) {
		if code == "" {
			return source{}, nil
		}
		return codeSource(code, d.Sizes.Code)
	}
}

func fromUpload(r *server.Request, file *input.Upload) func() (source, error) {
	return func() (source, error) {
		if file == nil {
			return source{}, nil
		}
		return uploadSource(r, *file)
	}
}
