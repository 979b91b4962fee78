package podpolicy

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// Where nothing in the network keeps other tenants away, only an image that authenticates its callers may start. Whether
// one does is known only once it has run: the agent asks it, and exits if it does not. The pod then never gets code, but
// its image still listens, and would load whatever a stranger told it to. So its Deployment is scaled to zero, and keeps
// the finding in an annotation, since the pods that showed it are gone.
const (
	// checkedAnnotation on a pod says that its agent is ready only beside an image that authenticates its callers.
	checkedAnnotation = "fission.io/requires-authentication"
	// haltedAnnotation on a Deployment holds the [Version] of its pods whose image does not, or is empty.
	haltedAnnotation = "fission.io/unauthenticated"
)

// ErrExposed says why an image that does not authenticate its callers gets no pod.
var ErrExposed = errors.New("this cluster does not enforce NetworkPolicies, and the image does not authenticate its callers, so other " +
	"tenants could call it. Use one of Fission MT's own images, or ask the operator for a CNI that enforces NetworkPolicies, " +
	"or for a profile with network: open")

// Version tells the pods of one image from those of another: they have that value in that annotation.
type Version struct{ Annotation, Value string }

// MayLoad reports whether a ready pod with these annotations may be given code.
func (p Policy) MayLoad(annotations map[string]string) bool {
	return !p.Exposed || annotations[checkedAnnotation] == "true"
}

// Halts reports whether the version's image has been found not to authenticate its callers, where it must.
func (p Policy) Halts(version Version, deployments []*appsv1.Deployment, pods []*corev1.Pod) bool {
	recorded := func(d *appsv1.Deployment) bool { return d != nil && d.Annotations[haltedAnnotation] == version.Value }
	refused := func(pod *corev1.Pod) bool {
		failure := podstatus.AgentFailure(pod)
		return failure != nil && failure.Code == agentapi.Unauthenticated && pod.Annotations[version.Annotation] == version.Value
	}
	return p.Exposed && (slices.ContainsFunc(deployments, recorded) || slices.ContainsFunc(pods, refused))
}

// RecordHalt keeps the result of [Policy.Halts] in the wanted Deployment. The current one may be nil.
func RecordHalt(current, wanted *appsv1.Deployment, version Version, halted bool) {
	switch {
	case halted:
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, haltedAnnotation, version.Value)
	case current != nil && current.Annotations[haltedAnnotation] != "":
		// An update leaves the annotations that it does not name.
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, haltedAnnotation, "")
	}
}
