package objects

import (
	"cmp"
	"math"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// legacyPoolSize applies below environment version 3.
	legacyPoolSize = 3
	// defaultGraceSeconds stands for a negative grace period.
	defaultGraceSeconds = 360
	// poolDrainSeconds is short because the executor itself waits until a specialized pod is quiet.
	poolDrainSeconds = 5

	portName = "http-env"
)

// PoolSize is how many pods stand ready for the environment's functions.
func PoolSize(env *fv1.Environment) int32 {
	switch {
	case Infinite(env):
		return 1
	case env.Spec.Version < 3:
		return legacyPoolSize
	default:
		return replicas(env.Spec.Poolsize)
	}
}

// Pool builds the Deployment of an environment's unspecialized pods.
func (b *Builder) Pool(env *fv1.Environment, credentials string, policy podpolicy.Policy) (*appsv1.Deployment, error) {
	recipe := runtimeRecipe(env, policy)
	recipe.DrainSeconds = poolDrainSeconds
	if Infinite(env) {
		// It serves from within the pool, so a rollout ends it without asking the executor.
		recipe.DrainSeconds = recipe.GraceSeconds
	}
	draft, err := b.composeRuntime(recipe)
	if err != nil {
		return nil, err
	}
	selector := map[string]string{
		fv1.EXECUTOR_TYPE:   string(fv1.ExecutorTypePoolmgr),
		fv1.ENVIRONMENT_UID: string(env.UID),
		fv1.MANAGED:         "true",
	}
	labels := maputil.Merge(inherited(env.Labels), environmentLabels(env), selector)
	template, err := policy.Validate(draft, labels, runtimeAnnotations(env, draft.Spec, credentials))
	if err != nil {
		return nil, err
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       env.Namespace,
			Name:            naming.DNSLabel("poolmgr", env.Name, env.Namespace, digest.Short(env.UID)),
			Labels:          labels,
			Annotations:     inherited(env.Annotations),
			OwnerReferences: b.Owner("Environment", env),
		},
		Spec: appsv1.DeploymentSpec{
			Replicas:             new(PoolSize(env)),
			RevisionHistoryLimit: new(int32(0)),
			Selector:             &metav1.LabelSelector{MatchLabels: selector},
			Strategy:             poolStrategy(env, PoolSize(env)),
			Template:             template,
		},
	}, nil
}

// poolStrategy lets an idle pod go before its successor comes, or a full quota would stop the rollout for good.
// Kubernetes' default does so only from four pods on.
func poolStrategy(env *fv1.Environment, size int32) appsv1.DeploymentStrategy {
	if Infinite(env) || size >= 4 {
		return appsv1.DeploymentStrategy{}
	}
	return appsv1.DeploymentStrategy{
		Type:          appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(1))},
	}
}

// ClaimedPod builds a pod for a function whose environment has no pool.
func (b *Builder) ClaimedPod(fn *fv1.Function, env *fv1.Environment, credentials, revision string, policy podpolicy.Policy) (*corev1.Pod, error) {
	pool, err := b.Pool(env, credentials, policy)
	if err != nil {
		return nil, err
	}
	template := pool.Spec.Template
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       fn.Namespace,
			Name:            naming.DNSLabel("poolmgr", env.Name, fn.Name, rand.String(10)),
			Labels:          maputil.Merge(template.Labels, ClaimLabels(fn)),
			Annotations:     maputil.Merge(template.Annotations, map[string]string{RevisionAnnotation: revision}),
			OwnerReferences: b.Owner("Function", fn),
		},
		Spec: template.Spec,
	}, nil
}

func runtimeRecipe(env *fv1.Environment, policy podpolicy.Policy) podspec.Recipe {
	grace := env.Spec.TerminationGracePeriod
	if grace < 0 {
		grace = defaultGraceSeconds
	}
	return podspec.Recipe{
		Main: corev1.Container{
			Name:                     runtimeName(env),
			Image:                    env.Spec.Runtime.Image,
			Resources:                *env.Spec.Resources.DeepCopy(),
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		},
		Container:    env.Spec.Runtime.Container,
		PodSpec:      env.Spec.Runtime.PodSpec,
		Account:      fv1.FissionFetcherSA,
		PullSecret:   env.Spec.ImagePullSecret,
		GraceSeconds: grace,

		RequireAuthentication: policy.Exposed,
	}
}

// runtimeName is the environment's, unless its container names one of those in its pod spec.
func runtimeName(env *fv1.Environment) string {
	runtime := env.Spec.Runtime
	if runtime.Container != nil && runtime.PodSpec != nil && runtime.Container.Name != wellknown.AgentContainer &&
		slices.ContainsFunc(runtime.PodSpec.Containers, func(c corev1.Container) bool { return c.Name == runtime.Container.Name }) {
		return runtime.Container.Name
	}
	return naming.ContainerName(env.Name)
}

// composeRuntime adds the port and the probe last, so that they cannot clash with the tenant's.
func (b *Builder) composeRuntime(recipe podspec.Recipe) (podspec.Draft, error) {
	draft, err := b.Compose(recipe)
	if err != nil {
		return draft, err
	}
	runtime := &draft.Spec.Containers[0]
	if !slices.ContainsFunc(runtime.Ports, func(p corev1.ContainerPort) bool {
		return p.Name == portName || p.ContainerPort == wellknown.RuntimePort
	}) {
		runtime.Ports = append(runtime.Ports, corev1.ContainerPort{Name: portName, ContainerPort: wellknown.RuntimePort})
	}
	runtime.StartupProbe = cmp.Or(runtime.StartupProbe, podspec.StartupProbe(podspec.Listening(wellknown.RuntimePort)))
	return draft, nil
}

func runtimeAnnotations(env *fv1.Environment, spec *corev1.PodSpec, credentials string) map[string]string {
	return maputil.Merge(inherited(env.Annotations), map[string]string{
		wellknown.MainContainerAnnotation: spec.Containers[0].Name,
		wellknown.AgentAnnotation:         "true",
		wellknown.CredentialsAnnotation:   credentials,
		EnvironmentAnnotation:             EnvironmentHash(env),
	})
}

func replicas(count int) int32 { return int32(min(max(count, 0), math.MaxInt32)) }
