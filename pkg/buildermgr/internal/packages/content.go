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
)

const (
	// contentCondition records which content the status speaks of. An annotation would not do: `fission spec
	// apply` takes one for a difference, and would erase it and the deployment at each run.
	contentCondition = "ContentObserved"
	contentFormat    = "source %s deployment %s"
)

// content holds digests of what a build reads and of what it writes.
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

// observedContent takes a Package that we have never seen to be what its status says.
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

// nextBuildStatus returns the build status that a Package with no build under way deserves. Pending asks for a build.
func nextBuildStatus(pkg *fv1.Package) fv1.BuildStatus {
	now, observed := contentOf(pkg), observedContent(pkg)
	state, deployable := pkg.Status.BuildStatus, !pkg.Spec.Deployment.IsEmpty()
	condition := meta.FindStatusCondition(pkg.Status.Conditions, fv1.PackageConditionBuildSucceeded)
	building := state == fv1.BuildStatusPending || state == fv1.BuildStatusRunning
	requested := state == fv1.BuildStatusPending && (condition == nil || condition.Status != metav1.ConditionUnknown)
	newSource, newDeployment := now.source != observed.source, deployable && now.deployment != observed.deployment

	switch {
	case pkg.Spec.Source.IsEmpty() && !deployable:
		return fv1.BuildStatusFailed
	case pkg.Spec.Source.IsEmpty():
		return fv1.BuildStatusNone
	// During a build, a new deployment beside new source may be our own, made from the source before.
	case requested, building && newSource:
		return fv1.BuildStatusPending
	case newDeployment, deployable && state == "":
		return fv1.BuildStatusNone
	case newSource, building:
		return fv1.BuildStatusPending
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
		if key != build.DeliveryAnnotation {
			pkg.Annotations[key] = ""
		}
	}
	pkg.Status.BuildLog = ""
}
