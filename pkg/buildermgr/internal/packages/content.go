package packages

import (
	"crypto/sha256"
	"fmt"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/builders"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// contentCondition records which content the status speaks of. An annotation would not do: `fission spec
	// apply` takes one for a difference, and would erase it and the deployment at each run.
	contentCondition = "ContentObserved"
	contentFormat    = "source %s deployment %s"
)

// content holds digests of what a build reads and of what it writes. They are short, and must stay as they are, or an
// upgrade would rebuild every Package. A tenant who finds a collision only misses a build of its own.
type content struct{ source, deployment string }

func contentOf(pkg *fv1.Package) content {
	// Naming the fields keeps the digests stable when the API gains one.
	fields := func(archive fv1.Archive) []any {
		values := []any{archive.Literal, archive.URL, archive.Checksum.Sum}
		if image := archive.OCI; image != nil {
			values = append(values, image.Image, image.Digest, image.SubPath)
		}
		return values
	}
	return content{
		source:     digest.Short(fields(pkg.Spec.Source), pkg.Spec.BuildCommand, pkg.Spec.Environment.Name, foreignNamespace(pkg)),
		deployment: digest.Short(fields(pkg.Spec.Deployment)),
	}
}

// observedContent returns the content that the status speaks of. A Package without the condition, such as one that
// stock Fission built, is taken to be what its status says.
func observedContent(pkg *fv1.Package) (observed content) {
	if condition := meta.FindStatusCondition(pkg.Status.Conditions, contentCondition); condition != nil {
		if _, err := fmt.Sscanf(condition.Message, contentFormat, &observed.source, &observed.deployment); err == nil {
			return observed
		}
	}
	return contentOf(pkg)
}

func (c content) condition() metav1.Condition {
	return status.Condition(contentCondition, true, "Recorded", fmt.Sprintf(contentFormat, c.source, c.deployment))
}

// foreignNamespace returns the namespace of the Package's Environment, if that is not the Package's own.
func foreignNamespace(pkg *fv1.Package) string {
	if pkg.Spec.Environment.Namespace == pkg.Namespace {
		return ""
	}
	return pkg.Spec.Environment.Namespace
}

// nextBuildStatus returns the build status that a Package should have while we run no build of it. Pending asks for one.
//
// Several writers share a Package, and we may see their changes together or only after a restart. So the decision comes
// from the Package alone: from its status, and from how its content differs from what that status recorded. Say that
// the status is "running" and the deployment is new. With the same source, either we stored our result and died before
// we wrote the status, or a user supplied a deployment. Both ways it is good to use. With new source too, the
// deployment may stem from the source before, so it is built again.
func nextBuildStatus(pkg *fv1.Package) fv1.BuildStatus {
	now, observed := contentOf(pkg), observedContent(pkg)
	state := pkg.Status.BuildStatus
	deployable := !pkg.Spec.Deployment.IsEmpty()
	condition := meta.FindStatusCondition(pkg.Status.Conditions, fv1.PackageConditionBuildSucceeded)
	building := state == fv1.BuildStatusPending || state == fv1.BuildStatusRunning
	// Our own pending has the condition Unknown. Any other pending is a client's request for a build.
	requested := state == fv1.BuildStatusPending && (condition == nil || condition.Status != metav1.ConditionUnknown)
	newSource := now.source != observed.source
	newDeployment := deployable && now.deployment != observed.deployment

	switch {
	case pkg.Spec.Source.IsEmpty() && !deployable:
		return fv1.BuildStatusFailed
	case pkg.Spec.Source.IsEmpty():
		return fv1.BuildStatusNone
	case requested, building && newSource:
		return fv1.BuildStatusPending
	case newDeployment, deployable && state == "":
		return fv1.BuildStatusNone
	case newSource, building:
		return fv1.BuildStatusPending
	// A failure is final, unless its cause lay outside the Package's content and may be gone.
	case state == fv1.BuildStatusFailed && (condition == nil || condition.Reason != builders.ReasonNoBuilder && condition.Reason != reasonForeignURL):
		return state
	case state == fv1.BuildStatusFailed, !deployable:
		return fv1.BuildStatusPending
	}
	return state
}

// trim shrinks a Package before it is cached. A literal's digest serves as well as the literal, since a Package
// is only ever patched.
func trim(pkg *fv1.Package) {
	for _, archive := range []*fv1.Archive{&pkg.Spec.Source, &pkg.Spec.Deployment} {
		if len(archive.Literal) > 0 {
			sum := sha256.Sum256(archive.Literal)
			archive.Literal = sum[:]
		}
	}
	for key := range pkg.Annotations {
		if key != build.DeliveryAnnotation && key != wellknown.BuildCacheAnnotation {
			pkg.Annotations[key] = ""
		}
	}
	pkg.Status.BuildLog = ""
}
