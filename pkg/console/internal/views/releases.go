package views

import (
	"context"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Release is one deploy of a function.
type Release struct {
	Number    int       `json:"number"`
	CreatedAt time.Time `json:"created_at"`
	Author    string    `json:"author" doc:"Empty if it is not known"`
	Digest    string    `json:"digest" doc:"The same for releases with the same code and settings"`
	State     string    `json:"state" enum:"queued,building,loading,failed,live,ready" doc:"A live one has calls, and a ready one is kept"`
	Traffic   int       `json:"traffic" doc:"Its percentage of the calls"`
	Current   bool      `json:"current" doc:"It gets the calls that a split leaves"`
	Language  string    `json:"language"`
	Settings
	Error string `json:"error,omitempty" doc:"Why it failed"`
}

// ReleaseDetail is a release with the output of its build.
type ReleaseDetail struct {
	Release
	BuildLog string `json:"build_log" doc:"The last 64 KiB so far"`
}

// Releases reads a function's, the newest first. Those of a function that never came to be are listed too.
func (r *Reader) Releases(ctx context.Context, t tenants.Tenant, name string) ([]Release, error) {
	s, err := r.store.FunctionSnapshot(ctx, t, name)
	if err != nil {
		return nil, err
	}
	history := s.History(name)
	if s.Function(name) == nil && len(history.In(objects.Pending, objects.Failed)) == 0 {
		return nil, problem.Missing("function", name)
	}
	// Only the whole Package says whether a build has ended.
	if next, pending := plan.Next(s, name); pending && next.Builder != "" {
		pkg, err := r.wholePackage(ctx, t, next.Package.GetName())
		if err != nil {
			return nil, err
		}
		if pkg.UID == next.Package.GetUID() && pkg.Labels[objects.StateLabel] == string(objects.Pending) {
			s.Put(plan.Packages, pkg)
		}
	}
	return ListReleases(s, name), nil
}

// ListReleases is [Reader.Releases] for a snapshot.
func ListReleases(s *plan.Snapshot, name string) []Release {
	releases := []Release{}
	for _, release := range slices.Backward(s.History(name)) {
		releases = append(releases, ShowRelease(s, release))
	}
	return releases
}

// ShowRelease makes no request.
func ShowRelease(s *plan.Snapshot, release objects.Release) Release {
	shown := Release{
		Number: release.Number, CreatedAt: release.CreatedAt, Author: release.Author, Digest: "sha256:" + release.ContentDigest(),
		Traffic: s.Share(release), Current: release.State == objects.Current,
		Language: s.Languages.Of(release.Environment), Settings: settingsOf(release.Spec, s),
	}
	pkg, whole := release.Package.(*fv1.Package)
	built := release.Builder == "" || whole && pkg.Status.BuildStatus == fv1.BuildStatusSucceeded
	switch {
	case shown.Traffic > 0:
		shown.State = "live"
	case release.Proved():
		shown.State = "ready"
	case release.Failure != nil:
		shown.State, shown.Error = "failed", release.Failure.Message
	case release.StartedAt.IsZero():
		shown.State = "queued"
	case built:
		shown.State = "loading"
	default:
		shown.State = "building"
	}
	return shown
}

// Release reads one.
func (r *Reader) Release(ctx context.Context, t tenants.Tenant, name string, number int) (ReleaseDetail, error) {
	s, release, pkg, err := r.wholeRelease(ctx, t, name, number)
	if err != nil {
		return ReleaseDetail{}, err
	}
	release.Package = pkg
	return ReleaseDetail{Release: ShowRelease(s, release), BuildLog: pkg.Status.BuildLog}, nil
}

// wholeRelease takes the number 0 for the current release, or for the first one while that is under way.
func (r *Reader) wholeRelease(ctx context.Context, t tenants.Tenant, name string, number int) (*plan.Snapshot, objects.Release, *fv1.Package, error) {
	s, err := r.store.FunctionSnapshot(ctx, t, name)
	if err != nil {
		return nil, objects.Release{}, nil, err
	}
	release, found := s.History(name).Numbered(number)
	missing := plan.MissingRelease(name, number)
	if number == 0 {
		view, _ := viewOf(s, name)
		release, found, missing = view.release, view.release.Package != nil, problem.Missing("function with code named", name)
	}
	if !found {
		return nil, release, nil, missing
	}
	pkg, err := r.store.Package(ctx, t.Name, release.Package.GetName())
	if apierrors.IsNotFound(err) {
		err = missing
	}
	return s, release, pkg, err
}
