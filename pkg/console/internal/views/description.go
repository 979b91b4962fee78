package views

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Description is a function as its author sees it.
type Description struct {
	Summary
	Namespace       string    `json:"namespace"`
	Package         string    `json:"package"`
	Entrypoint      string    `json:"entrypoint"`
	Timeout         int       `json:"timeout"`
	CreatedAt       time.Time `json:"created_at"`
	UpdatedAt       time.Time `json:"updated_at"`
	Code            string    `json:"code" doc:"Empty for an archive"`
	SourceType      string    `json:"source_type" enum:"code,archive"`
	ArchiveFilename string    `json:"archive_filename"`
	Error           string    `json:"error,omitempty" doc:"Why it failed: the words of the compiler or the interpreter, or that its code is missing"`
	Raw             any       `json:"raw" doc:"The Function object"`
}

// Describe reads a function with its code and route.
func (r *Reader) Describe(ctx context.Context, t tenants.Tenant, name string) (Description, error) {
	fn, pkg, err := r.withPackage(ctx, t, name)
	if err != nil {
		return Description{}, err
	}
	triggers, err := r.fission.HTTPTriggers(t.Name).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Description{}, err
	}
	summary, cause := r.summarize(fn, pkg, triggers.Items)
	d := Description{
		Summary: summary, Error: cause, Namespace: t.Name,
		Package: objects.PackageOf(fn), Entrypoint: fn.Spec.Package.FunctionName, Timeout: cmp.Or(fn.Spec.FunctionTimeout, fv1.DEFAULT_FUNCTION_TIMEOUT),
		CreatedAt: fn.CreationTimestamp.UTC(), UpdatedAt: fn.CreationTimestamp.UTC(),
		SourceType: "archive", ArchiveFilename: fn.Annotations[objects.ArchiveAnnotation], Raw: raw(fn, "Function"),
	}
	if at, err := time.Parse(time.RFC3339, fn.Annotations[objects.UpdatedAnnotation]); err == nil {
		d.UpdatedAt = at
	}
	var content []byte
	if d.ArchiveFilename == "" {
		content, err = r.code.ReadCode(ctx, pkg)
	}
	if len(content) > 0 && !isZip(content) {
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

// FailedBuild returns the log of the function's build, if that has failed.
func (r *Reader) FailedBuild(ctx context.Context, t tenants.Tenant, name string) (log string, failed bool, err error) {
	_, pkg, err := r.withPackage(ctx, t, name)
	if err != nil || pkg.Status.BuildStatus != fv1.BuildStatusFailed {
		return "", false, err
	}
	return pkg.Status.BuildLog, true, nil
}

func isZip(content []byte) bool { return bytes.HasPrefix(content, []byte("PK\x03\x04")) }
