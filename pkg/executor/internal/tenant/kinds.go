package tenant

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

func (d *Dependencies) functionKind() tenancy.Kind[*fv1.Function] {
	return tenancy.Kind[*fv1.Function]{Resource: "functions", Client: tenancy.ClientFor(d.Fission.CoreV1().Functions)}
}

func (d *Dependencies) environmentKind() tenancy.Kind[*fv1.Environment] {
	return tenancy.Kind[*fv1.Environment]{Resource: "environments", Client: tenancy.ClientFor(d.Fission.CoreV1().Environments)}
}

func (d *Dependencies) packageKind() tenancy.Kind[*fv1.Package] {
	return tenancy.Kind[*fv1.Package]{Resource: "packages", Client: tenancy.ClientFor(d.Fission.CoreV1().Packages), Trim: revision.TrimPackage}
}

func (d *Dependencies) podKind() tenancy.Kind[*corev1.Pod] {
	return tenancy.Kind[*corev1.Pod]{
		Resource: "pods", Client: tenancy.ClientFor(d.Kube.CoreV1().Pods), LabelSelector: wellknown.FunctionSelector, Trim: podstate.TrimPod,
	}
}

func (d *Dependencies) deploymentKind() tenancy.Kind[*appsv1.Deployment] {
	return tenancy.Kind[*appsv1.Deployment]{
		Resource: "deployments", Client: tenancy.ClientFor(d.Kube.AppsV1().Deployments), LabelSelector: wellknown.FunctionSelector,
	}
}

func (d *Dependencies) serviceKind() tenancy.Kind[*corev1.Service] {
	return tenancy.Kind[*corev1.Service]{
		Resource: "services", Client: tenancy.ClientFor(d.Kube.CoreV1().Services), LabelSelector: wellknown.FunctionSelector,
	}
}

func (d *Dependencies) autoscalerKind() tenancy.Kind[*autoscalingv2.HorizontalPodAutoscaler] {
	return tenancy.Kind[*autoscalingv2.HorizontalPodAutoscaler]{
		Resource: "horizontalpodautoscalers", Client: tenancy.ClientFor(d.Kube.AutoscalingV2().HorizontalPodAutoscalers),
		LabelSelector: wellknown.FunctionSelector,
	}
}

func (d *Dependencies) secretKind() tenancy.Kind[*metav1.PartialObjectMetadata] {
	return d.metadataKind("secrets")
}

func (d *Dependencies) configMapKind() tenancy.Kind[*metav1.PartialObjectMetadata] {
	return d.metadataKind("configmaps")
}

// metadataKind watches metadata alone, so that no value of a tenant's stays in the executor's memory.
func (d *Dependencies) metadataKind(resource string) tenancy.Kind[*metav1.PartialObjectMetadata] {
	return tenancy.Kind[*metav1.PartialObjectMetadata]{
		Resource: resource,
		Client:   tenancy.ClientFor(d.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace),
		Trim: func(object *metav1.PartialObjectMetadata) {
			// kubectl apply keeps a copy of the values in an annotation.
			object.Annotations = nil
			object.Labels = nil
		},
	}
}
