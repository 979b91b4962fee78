package functions

import (
	"strconv"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// These annotations exist only in our cache.
const (
	// contentAnnotation stands in place of a Package's archives.
	contentAnnotation = "content"
	// drainAnnotation holds [podspec.DrainSeconds] of a pod, whose spec is dropped.
	drainAnnotation = "drain seconds"
)

func (e *Executor) podKind() tenancy.Kind[*corev1.Pod] {
	return tenancy.Kind[*corev1.Pod]{
		Resource: "pods", Client: tenancy.ClientFor(e.Kube.CoreV1().Pods), LabelSelector: wellknown.FunctionSelector, Trim: trimPod,
	}
}

func (e *Executor) deploymentKind() tenancy.Kind[*appsv1.Deployment] {
	return tenancy.Kind[*appsv1.Deployment]{
		Resource: "deployments", Client: tenancy.ClientFor(e.Kube.AppsV1().Deployments), LabelSelector: wellknown.FunctionSelector,
	}
}

func (e *Executor) serviceKind() tenancy.Kind[*corev1.Service] {
	return tenancy.Kind[*corev1.Service]{
		Resource: "services", Client: tenancy.ClientFor(e.Kube.CoreV1().Services), LabelSelector: wellknown.FunctionSelector,
	}
}

func (e *Executor) autoscalerKind() tenancy.Kind[*autoscalingv2.HorizontalPodAutoscaler] {
	return tenancy.Kind[*autoscalingv2.HorizontalPodAutoscaler]{
		Resource: "horizontalpodautoscalers", Client: tenancy.ClientFor(e.Kube.AutoscalingV2().HorizontalPodAutoscalers),
		LabelSelector: wellknown.FunctionSelector,
	}
}

// versionsOf watches metadata alone, so that no value of a tenant's ever reaches the executor's memory for long.
func (e *Executor) versionsOf(resource string) tenancy.Kind[*metav1.PartialObjectMetadata] {
	return tenancy.Kind[*metav1.PartialObjectMetadata]{
		Resource: resource,
		Client:   tenancy.ClientFor(e.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace),
		// kubectl apply keeps a copy of the values in an annotation.
		Trim: func(object *metav1.PartialObjectMetadata) { object.Annotations, object.Labels = nil, nil },
	}
}

func trimPod(pod *corev1.Pod) {
	// An informer may trim twice.
	if len(pod.Spec.Containers) > 0 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, drainAnnotation, strconv.FormatInt(podspec.DrainSeconds(pod), 10))
	}
	metering.TrimMeteredPod(pod)
	metered := pod.Spec
	podstatus.TrimPod(pod)
	pod.Spec = metered
	showClaim(pod)
}

func trimPackage(pkg *fv1.Package) {
	pkg.Annotations = map[string]string{contentAnnotation: digest.Short(pkg.Spec.Deployment)}
	for _, archive := range []*fv1.Archive{&pkg.Spec.Source, &pkg.Spec.Deployment} {
		if len(archive.Literal) > 0 {
			archive.Literal = []byte{0}
		}
	}
	pkg.Status.BuildLog = ""
}
