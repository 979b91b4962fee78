package packages

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// reusableCondition says that the deployment holds dependencies which a build with the same toolchain may reuse.
const reusableCondition = "DependenciesReusable"

func reusableBy(toolchain string) metav1.Condition {
	return status.Condition(reusableCondition, true, "Recorded", "toolchain "+toolchain)
}

// cacheFor returns the earlier result that the Package's annotation names, or nil if that is of no use to the toolchain.
func (r *reconciler) cacheFor(pkg *fv1.Package, toolchain string) *fv1.Archive {
	earlier := r.packages.Get(pkg.Annotations[wellknown.BuildCacheAnnotation])
	// A deployment that the status does not speak of yet was supplied by someone.
	if earlier == nil || contentOf(earlier).deployment != observedContent(earlier).deployment {
		return nil
	}
	condition := meta.FindStatusCondition(earlier.Status.Conditions, reusableCondition)
	if condition == nil || condition.Message != reusableBy(toolchain).Message {
		return nil
	}
	return &earlier.Spec.Deployment
}
