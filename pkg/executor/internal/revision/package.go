package revision

import (
	"fmt"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

// contentAnnotation holds the digest of a Package's deployment archive. It exists only in our cache.
const contentAnnotation = "content"

// TrimPackage replaces the archives and the build log by what [Resolve] needs to know of them, before the Package is cached.
func TrimPackage(pkg *fv1.Package) {
	pkg.Annotations = map[string]string{contentAnnotation: digest.Short(pkg.Spec.Deployment)}
	for _, archive := range []*fv1.Archive{&pkg.Spec.Source, &pkg.Spec.Deployment} {
		if len(archive.Literal) > 0 {
			archive.Literal = []byte{0}
		}
	}
	pkg.Status.BuildLog = ""
}

// resolvePackage returns the package's part of [Revision.Content], and why it cannot be fetched.
func resolvePackage(references References, name string) (versions []string, _ *problem.Problem) {
	pkg, listed := references.Packages.Get(name)
	if pkg == nil {
		return nil, missing(reason.PackageNotFound, "Package", name, listed)
	}
	if err := podclient.CheckArchiveURLs(pkg, references.StorageHost); err != nil {
		return nil, problem.Invalid(fmt.Errorf("Package %q: %w", name, err)) //nolint:staticcheck // The name of a kind.
	}
	return []string{pkg.Annotations[contentAnnotation]}, checkBuild(pkg)
}

// checkBuild says why the fetcher would refuse the package, or would get the build of an earlier source.
func checkBuild(pkg *fv1.Package) *problem.Problem {
	built := meta.FindStatusCondition(pkg.Status.Conditions, fv1.PackageConditionBuildSucceeded)
	observed := built != nil && built.ObservedGeneration == pkg.Generation
	state := pkg.Status.BuildStatus
	switch {
	case (state == fv1.BuildStatusNone || state == fv1.BuildStatusSucceeded) && (observed || pkg.Spec.Source.IsEmpty()):
		return nil
	case state == fv1.BuildStatusFailed && (observed || built == nil):
		return &problem.Problem{
			Reason:  reason.PackageBuildFailed,
			Message: fmt.Sprintf("the build of Package %q failed; its status has the log", pkg.Name),
			Hint:    "the package's build failed",
		}
	case state == fv1.BuildStatusPending, state == fv1.BuildStatusRunning:
		return &problem.Problem{
			Reason:  reason.PackageBuilding,
			Message: fmt.Sprintf("Package %q is being built", pkg.Name),
			Hint:    "the package is still being built",
			Wait:    problem.WaitUntilTimeout,
		}
	default:
		return problem.Pending(reason.PackagePending, fmt.Sprintf("buildermgr has not looked at Package %q yet", pkg.Name), "the package is not ready")
	}
}
