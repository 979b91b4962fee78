package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// contentAnnotation holds the digest of a Package's deployment archive. It exists only in our cache.
const contentAnnotation = "content"

// TrimPackage replaces each literal by its SHA-256, and drops what [Resolve] does not need, before the Package is cached.
func TrimPackage(pkg *fv1.Package) {
	pkg.Annotations = map[string]string{contentAnnotation: digest.Short(pkg.Spec.Deployment)}
	for _, archive := range []*fv1.Archive{&pkg.Spec.Source, &pkg.Spec.Deployment} {
		if len(archive.Literal) > 0 {
			sum := sha256.Sum256(archive.Literal)
			archive.Literal = sum[:]
		}
	}
	pkg.Status.BuildLog = ""
}

// resolvePackage fills in where the code is. It returns the package's part of [Revision.Content], and why it cannot be fetched.
func (r *Revision) resolvePackage(references References) (versions []string, _ *problem.Problem) {
	name := r.Function.Spec.Package.PackageRef.Name
	pkg, listed := references.Packages.Get(name)
	if pkg == nil {
		return nil, missing(reason.PackageNotFound, "Package", name, listed)
	}
	archive := podclient.Archive(pkg.Spec.Deployment, references.StorageHost)
	switch {
	case archive.Literal != nil:
		r.Literal = true
		archive = storedLiteral(references.StorageHost, name, hex.EncodeToString(archive.Literal))
	case archive.Image != nil:
		for _, secret := range references.PullSecrets() {
			archive.Image.PullSecrets = append(archive.Image.PullSecrets, agentapi.Object{Kind: agentapi.Secret, Name: secret})
		}
		archive.Image.PullSecrets = slices.DeleteFunc(archive.Image.PullSecrets, func(secret agentapi.Object) bool { return secret.Name == "" })
	}
	r.Inputs.Archive = archive
	return []string{pkg.Annotations[contentAnnotation]}, checkBuild(pkg)
}

// storedLiteral is where the storage service gives out a Package's literal, which is too large for a pod's spec.
func storedLiteral(storageHost, name, checksum string) agentapi.Archive {
	query := url.Values{wellknown.LiteralPackageParameter: {name}, wellknown.LiteralChecksumParameter: {checksum}}
	address := url.URL{Scheme: "http", Host: storageHost, Path: wellknown.LiteralPath, RawQuery: query.Encode()}
	return agentapi.Archive{URL: address.String(), Stored: true, SHA256: checksum}
}

// checkBuild says why the package has no code to fetch, or only the build of an earlier source.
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
