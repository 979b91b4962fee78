package views

import (
	"context"
	"errors"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
)

// Settings are those of a release, besides its code and language.
type Settings struct {
	Entrypoint      string            `json:"entrypoint"`
	Timeout         int               `json:"timeout"`
	Memory          string            `json:"memory" doc:"Empty if there is no limit"`
	Env             map[string]string `json:"env"`
	Secrets         []string          `json:"secrets" nullable:"false"`
	SourceType      string            `json:"source_type" enum:"code,archive"`
	ArchiveFilename string            `json:"archive_filename"`
}

func settingsOf(spec objects.Spec, s *plan.Snapshot) Settings {
	settings := Settings{
		Entrypoint: spec.Entrypoint, Timeout: spec.Timeout, Memory: spec.Memory,
		Env: maputil.Merge(spec.Env), Secrets: append([]string{}, spec.Secrets...), SourceType: "code", ArchiveFilename: spec.ArchiveName,
	}
	if limit := s.DefaultMemory(spec.Environment); spec.Memory == "" && !limit.IsZero() {
		settings.Memory = limit.String()
	}
	if spec.ArchiveName != "" {
		settings.SourceType = "archive"
	}
	return settings
}

// Description is a function as its author sees it.
type Description struct {
	Summary
	Settings
	Namespace string        `json:"namespace"`
	Package   string        `json:"package"`
	CORS      *objects.CORS `json:"cors"`
	CreatedAt time.Time     `json:"created_at"`
	UpdatedAt time.Time     `json:"updated_at"`
	Code      string        `json:"code" doc:"Empty for an archive"`
	Error     string        `json:"error,omitempty" doc:"Why it cannot run: the words of the interpreter, or that its code is missing"`
	ETag      string        `json:"etag" doc:"For If-Match. Empty while the first release is under way"`
	Raw       any           `json:"raw" doc:"The Function object"`
}

// Describe reads a function with its code.
func (r *Reader) Describe(ctx context.Context, t tenants.Tenant, name, callURL string) (Description, error) {
	s, err := r.store.FunctionSnapshot(ctx, t, name)
	if err != nil {
		return Description{}, err
	}
	d, exists := r.Outline(s, name, callURL)
	if !exists {
		return Description{}, problem.Missing("function", name)
	}
	return r.WithCode(ctx, s, d)
}

// WithCode completes an outline.
func (r *Reader) WithCode(ctx context.Context, s *plan.Snapshot, d Description) (Description, error) {
	pkg, err := r.wholePackage(ctx, s.Tenant, d.Package)
	if err != nil {
		return Description{}, err
	}
	if fn := s.Function(d.Name); fn != nil {
		d.State, d.Error = stateOf(fn, pkg)
	}
	var content []byte
	if d.ArchiveFilename == "" {
		content, err = r.code.ReadCode(ctx, pkg)
	}
	if d.SourceType = "archive"; len(content) > 0 && !isZip(content) {
		d.SourceType = "code"
		d.Code = string(content)
	}
	if err == nil {
		err = r.code.CheckArchives(ctx, pkg)
	}
	switch {
	case errors.Is(err, codestore.ErrNoArchive):
		// Not a failure of the request: the page needs the description to offer a new deploy.
		d.State = "failed"
		d.Error = err.Error()
	case err != nil:
		return Description{}, err
	}
	return d, nil
}

// Outline is what a snapshot tells of a function, which is all but its code. It makes no request.
func (r *Reader) Outline(s *plan.Snapshot, name, callURL string) (d Description, exists bool) {
	view, exists := viewOf(s, name)
	if !exists {
		return Description{}, false
	}
	d = Description{
		Summary: r.summarize(view, callURL), Settings: settingsOf(view.release.Spec, s), Namespace: s.Tenant.Name,
		CORS: view.exposure.CORS, CreatedAt: view.release.CreatedAt, UpdatedAt: view.release.CreatedAt,
	}
	fn := view.fn
	if fn == nil {
		d.Package = view.release.Package.GetName()
		return d, true
	}
	d.Package, d.ETag, d.Raw = objects.PackageOf(fn), objects.FunctionETag(fn), raw(fn.DeepCopy(), "Function")
	d.CreatedAt, d.UpdatedAt = fn.CreationTimestamp.UTC(), fn.CreationTimestamp.UTC()
	if at, err := time.Parse(time.RFC3339, fn.Annotations[objects.UpdatedAnnotation]); err == nil {
		d.UpdatedAt = at
	}
	return d, true
}

// FailedBuild returns the log of the function's build, if that has failed.
func (r *Reader) FailedBuild(ctx context.Context, t tenants.Tenant, name string) (log string, failed bool, err error) {
	_, pkg, err := r.withPackage(ctx, t, name)
	if err != nil || pkg.Status.BuildStatus != fv1.BuildStatusFailed {
		return "", false, err
	}
	return pkg.Status.BuildLog, true, nil
}
