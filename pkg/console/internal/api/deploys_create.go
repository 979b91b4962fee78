package api

import (
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

type createdFromCode struct {
	Name        string     `json:"name"`
	Package     string     `json:"package"`
	HTTPTrigger string     `json:"httptrigger"`
	Route       string     `json:"route"`
	ExpiresAt   *time.Time `json:"expires_at" nullable:"true"`
	Progress
}

func (d Deploys) createFromCode(r *server.Request, in withCode, query deployQuery) (server.Reply[createdFromCode], error) {
	done, err := d.deploy(r, objects.CreateOnly, in.Settings, query, d.fromCode(in.Code))
	return replyTo(done, createdFromCode{
		Name: in.Name, Package: plan.FirstPackageName(in.Name), HTTPTrigger: objects.TriggerName(in.Name),
		Route: done.function.Route, ExpiresAt: done.function.ExpiresAt, Progress: done.progress,
	}), err
}

type createdFromArchive struct {
	Name        string     `json:"name"`
	Namespace   string     `json:"namespace"`
	Environment string     `json:"environment"`
	Route       string     `json:"route"`
	SourceType  string     `json:"source_type" enum:"archive"`
	ExpiresAt   *time.Time `json:"expires_at" nullable:"true"`
	Progress
}

func (d Deploys) createFromArchive(r *server.Request, in withArchive, query deployQuery) (server.Reply[createdFromArchive], error) {
	done, err := d.deploy(r, objects.CreateOnly, in.Settings, query, fromUpload(r, &in.Archive))
	return replyTo(done, createdFromArchive{
		Name: in.Name, Namespace: r.Tenant.Name, Environment: done.Release.Environment, SourceType: "archive",
		Route: done.function.Route, ExpiresAt: done.function.ExpiresAt, Progress: done.progress,
	}), err
}

// wholeFunction is the reply to a PUT of the whole. With 202 it shows the function as it still is, but with the state
// "building" and the number of the release that is under way.
type wholeFunction struct {
	views.Description
	Warning string `json:"warning,omitempty" doc:"Set if the change is stored, but a router has not confirmed it"`
}

func (d Deploys) putFromCode(r *server.Request, in withOptionalCode, query deployQuery) (server.Reply[wholeFunction], error) {
	return d.put(r, in.Settings, query, d.fromCode(in.Code))
}

func (d Deploys) putFromArchive(r *server.Request, in withOptionalArchive, query deployQuery) (server.Reply[wholeFunction], error) {
	return d.put(r, in.Settings, query, fromUpload(r, in.Archive))
}

func (d Deploys) put(r *server.Request, settings Settings, query deployQuery, read func() (source, error)) (server.Reply[wholeFunction], error) {
	done, err := d.deploy(r, objects.CreateOrReplace, settings, query, read)
	if err != nil {
		return server.Reply[wholeFunction]{}, err
	}
	// The change has been made, so a failure to read the code back is none of the request's.
	function := done.function
	if described, err := d.Reader.WithCode(r.Context(), done.Snapshot, function); err == nil {
		function = described
	}
	reply := replyTo(done, wholeFunction{Description: function, Warning: done.Warning})
	reply.Body.Release, reply.Body.ETag = done.progress.Release, reply.ETag
	if reply.Status == http.StatusAccepted {
		reply.Body.State = "building"
	} else if done.Created {
		reply.Status = http.StatusCreated
	}
	return reply, nil
}
