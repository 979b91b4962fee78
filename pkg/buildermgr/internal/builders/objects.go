package builders

import (
	"errors"
	"fmt"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	sharedMount  = "/packages"
	graceSeconds = 5

	// environmentLabel holds the Environment's UID. Upstream's key for it would select the pod as a runtime.
	environmentLabel = "fission.io/builder-of"
	// templateAnnotation tells the pods of the current template from those on their way out.
	templateAnnotation = "fission.io/builder-template"
)

// whyNoBuilder returns nil if the Environment asks for a builder.
func whyNoBuilder(env *fv1.Environment) error {
	switch {
	case env.Spec.Builder.Image == "":
		return fmt.Errorf("environment %q has no builder image", env.Name)
	case env.Spec.Version == 1:
		return fmt.Errorf("environment %q has version 1, and builders need version 2 or 3", env.Name)
	}
	return nil
}

// objectName is that of both the Deployment and the Service, which must begin with a letter.
func objectName(env *fv1.Environment) string {
	name := env.Name
	if name[0] < 'a' {
		name = "env-" + name
	}
	return naming.DNSLabel(name, "builder", digest.Short(env.UID))
}

func selector(env *fv1.Environment) map[string]string {
	return map[string]string{"owner": "buildermgr", environmentLabel: string(env.UID)}
}

func objectLabels(env *fv1.Environment) map[string]string {
	return maputil.Merge(selector(env), map[string]string{"envName": naming.LabelValue(env.Name), "envNamespace": env.Namespace})
}

func (f *Factory) objectMeta(env *fv1.Environment) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: env.Namespace, Name: objectName(env), Labels: objectLabels(env), OwnerReferences: f.composer.Owner("Environment", env),
	}
}

// service builds the builder's Service, which is for people and service meshes. Builds go to a pod's own address.
func (f *Factory) service(env *fv1.Environment) *corev1.Service {
	port := func(name string, number int32) corev1.ServicePort {
		return corev1.ServicePort{Name: name, Port: number, TargetPort: intstr.FromInt32(number)}
	}
	return &corev1.Service{ObjectMeta: f.objectMeta(env), Spec: corev1.ServiceSpec{
		Type:      corev1.ServiceTypeClusterIP,
		ClusterIP: corev1.ClusterIPNone,
		Selector:  selector(env),
		Ports:     []corev1.ServicePort{port("http-fetcher", agentapi.Port), port("http-builder", wellknown.BuilderPort)},
	}}
}

// deployment builds the builder's Deployment. It fails only for something that the tenant asked for.
func (f *Factory) deployment(env *fv1.Environment, credentials string, policy podpolicy.Policy) (*appsv1.Deployment, error) {
	draft, err := f.draft(env, policy)
	if err != nil {
		return nil, err
	}
	template, err := policy.Validate(draft, objectLabels(env), podAnnotations(env, credentials))
	if err != nil {
		return nil, err
	}
	template.Annotations[templateAnnotation] = digest.Short(template)
	return &appsv1.Deployment{ObjectMeta: f.objectMeta(env), Spec: appsv1.DeploymentSpec{
		Replicas:             new(int32(1)),
		RevisionHistoryLimit: new(int32(0)),
		Selector:             &metav1.LabelSelector{MatchLabels: selector(env)},
		Template:             template,
		// An outdated pod gets no more builds, so it need not hold quota until its successor is ready.
		Strategy: appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))},
		},
	}}, nil
}

func podAnnotations(env *fv1.Environment, credentials string) map[string]string {
	annotations := maputil.Merge(env.Annotations)
	// It changes with every field of the Environment, most of which are nothing to the builder.
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	if env.Spec.AllowAccessToExternalNetwork {
		annotations["sidecar.istio.io/inject"] = "false"
	}
	annotations[wellknown.AgentAnnotation] = "true"
	annotations[wellknown.CredentialsAnnotation] = credentials
	annotations[wellknown.MainContainerAnnotation] = fv1.BuilderContainerName
	return annotations
}

func (f *Factory) draft(env *fv1.Environment, policy podpolicy.Policy) (podspec.Draft, error) {
	wanted := env.Spec.Builder
	// Merging would drop these settings without a word.
	if err := errors.Join(
		fv1.ValidateContainerSafety("spec.builder.container", wanted.Container),
		fv1.ValidatePodSpecSafety("spec.builder.podspec", wanted.PodSpec),
	); err != nil {
		return podspec.Draft{}, fmt.Errorf("%w: %w", podpolicy.ErrRefused, err)
	}
	draft, err := f.composer.Compose(podspec.Recipe{
		Main: corev1.Container{
			Name:         fv1.BuilderContainerName,
			Image:        wanted.Image,
			Command:      []string{"/builder", sharedMount},
			Env:          podspec.KeyVariables("FISSION_BUILDER_KEY", "FISSION_BUILDER_KEY_OLD", fv1.TenantAuthBuilderKey),
			StartupProbe: podspec.StartupProbe(podspec.Listening(wellknown.BuilderPort)),
		},
		Container:    wanted.Container,
		PodSpec:      wanted.PodSpec,
		Account:      fv1.FissionBuilderSA,
		PullSecret:   env.Spec.ImagePullSecret,
		GraceSeconds: graceSeconds,

		Builder:               true,
		RequireAuthentication: policy.Exposed,
	})
	if err == nil {
		// They come last, since merging refuses a variable that is set twice.
		f.registries.addTo(&draft.Spec.Containers[0])
	}
	return draft, err
}
