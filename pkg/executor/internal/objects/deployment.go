package objects

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/executor/util/hpa"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// NewDeploy builds the Deployment, without a replica count, of a function whose pods specialize themselves.
func (b *Builder) NewDeploy(fn *fv1.Function, env *fv1.Environment, inputs Inputs, credentials, content string, policy podpolicy.Policy) (*appsv1.Deployment, error) {
	recipe := runtimeRecipe(env, policy)
	recipe.Specialize = SpecializeRequest(fn, env, inputs)
	recipe.Main.Resources = overlayResources(env.Spec.Resources, fn.Spec.Resources)
	draft, err := b.composeRuntime(recipe)
	if err != nil {
		return nil, err
	}
	inheritance := metav1.ObjectMeta{
		Labels:      maputil.Merge(inherited(env.Labels), environmentLabels(env)),
		Annotations: inherited(env.Annotations),
	}
	return b.deployment(fn, inheritance, draft, runtimeAnnotations(env, draft.Spec, credentials), content, policy)
}

// Container builds the Deployment, without a replica count, of a function that brings its own image.
func (b *Builder) Container(fn *fv1.Function, inputs Inputs, content string, policy podpolicy.Policy) (*appsv1.Deployment, error) {
	given := fn.Spec.PodSpec.DeepCopy()
	main, err := MainContainer(fn.Name, given)
	if err != nil {
		return nil, err
	}
	port := main.Ports[0].ContainerPort
	main.Name = naming.ContainerName(cmp.Or(main.Name, fn.Name))
	main.StartupProbe = cmp.Or(main.StartupProbe, podspec.StartupProbe(podspec.Listening(port)))

	spec, err := podspec.MergePodSpec(&corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(defaultGraceSeconds)),
		Containers: []corev1.Container{{
			Name:                     main.Name,
			ImagePullPolicy:          b.settings.PullPolicy,
			Resources:                overlayResources(fn.Spec.Resources),
			Env:                      inlineVariables(inputs.Variables, main.Env),
			EnvFrom:                  envFrom(fn, inputs.Variables),
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}, given)
	if err != nil {
		return nil, err
	}
	spec.AutomountServiceAccountToken = new(false)
	annotations := maputil.Merge(inherited(fn.Annotations), map[string]string{
		wellknown.MainContainerAnnotation: main.Name,
		wellknown.PortAnnotation:          strconv.Itoa(int(port)),
	})
	// All of this pod is the tenant's.
	draft := podspec.Draft{Spec: spec, Given: &corev1.PodSpec{AutomountServiceAccountToken: new(false), Containers: make([]corev1.Container, 1)}}
	return b.deployment(fn, metav1.ObjectMeta{}, draft, annotations, content, policy)
}

// MainContainer finds the container that takes a container function's requests, on its one port.
func MainContainer(function string, spec *corev1.PodSpec) (*corev1.Container, error) {
	if spec == nil || len(spec.Containers) == 0 {
		return nil, errors.New("a container function needs a container in spec.podspec")
	}
	main := &spec.Containers[max(0, slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == function }))]
	if len(main.Ports) != 1 {
		return nil, errors.New("the function's container in spec.podspec needs exactly one port")
	}
	return main, nil
}

func (b *Builder) deployment(fn *fv1.Function, base metav1.ObjectMeta, draft podspec.Draft, podAnnotations map[string]string,
	content string, policy podpolicy.Policy,
) (*appsv1.Deployment, error) {
	podspec.ExtendGraceForCalls(draft.Spec, fnspec.CallLimit(fn))
	executor := string(fnspec.ExecutorType(fn))
	labels := maputil.Merge(base.Labels, inherited(fn.Labels), functionLabels(fn))
	template, err := policy.Validate(draft, maputil.Merge(labels, map[string]string{fv1.SERVED_LABEL: fv1.SERVED_VALUE}), podAnnotations)
	if err != nil {
		return nil, err
	}
	template.Annotations[RevisionAnnotation] = digest.Short(content, template)
	step := intstr.FromString("20%")
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       fn.Namespace,
			Name:            naming.DNSLabel(executor, fn.Name, fn.Namespace, uidSuffix(fn)),
			Labels:          labels,
			Annotations:     maputil.Merge(base.Annotations, inherited(fn.Annotations)),
			OwnerReferences: b.Owner("Function", fn),
		},
		Spec: appsv1.DeploymentSpec{
			RevisionHistoryLimit: new(int32(0)),
			Selector:             &metav1.LabelSelector{MatchLabels: map[string]string{fv1.EXECUTOR_TYPE: executor, fv1.FUNCTION_UID: string(fn.UID)}},
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: &step, MaxSurge: &step},
			},
			Template: template,
		},
	}, nil
}

// Service builds the Service of a function's Deployment. Routers call the pods directly; it is there for
// others in the namespace, as with upstream.
func Service(deployment *appsv1.Deployment) *corev1.Service {
	port, err := strconv.ParseInt(deployment.Spec.Template.Annotations[wellknown.PortAnnotation], 10, 32)
	if err != nil {
		port = wellknown.RuntimePort
	}
	return &corev1.Service{
		ObjectMeta: sibling(deployment),
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: deployment.Spec.Selector.MatchLabels,
			Ports:    []corev1.ServicePort{{Name: portName, Port: 80, TargetPort: intstr.FromInt32(int32(port))}},
		},
	}
}

// Autoscaler builds the HorizontalPodAutoscaler of a function's Deployment.
func Autoscaler(fn *fv1.Function, deployment *appsv1.Deployment) *autoscalingv2.HorizontalPodAutoscaler {
	strategy := fn.Spec.InvokeStrategy.ExecutionStrategy.DeepCopy()
	var metrics []autoscalingv2.MetricSpec
	if percent := strategy.TargetCPUPercent; percent > 0 && percent <= 100 {
		metrics = append(metrics, hpa.ConvertTargetCPUToCustomMetric(int32(percent)))
	}
	main := deployment.Spec.Template.Annotations[wellknown.MainContainerAnnotation]
	minReplicas := max(MinScale(fn), 1)
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: sibling(deployment),
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: deployment.Name},
			MinReplicas:    &minReplicas,
			MaxReplicas:    max(replicas(strategy.MaxScale), minReplicas),
			Metrics:        hpa.RewriteResourceMetricsToContainer(append(metrics, strategy.Metrics...), main, logr.Discard()),
			Behavior:       strategy.Behavior,
		},
	}
}

// MinScale is the function's replica count when it is idle.
func MinScale(fn *fv1.Function) int32 {
	return replicas(fn.Spec.InvokeStrategy.ExecutionStrategy.MinScale)
}

func sibling(deployment *appsv1.Deployment) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       deployment.Namespace,
		Name:            deployment.Name,
		Labels:          deployment.Labels,
		Annotations:     deployment.Annotations,
		OwnerReferences: deployment.OwnerReferences,
	}
}

// overlayResources takes each quantity from the last layer in which it is not zero.
func overlayResources(layers ...corev1.ResourceRequirements) corev1.ResourceRequirements {
	merged := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	overlay := func(into, from corev1.ResourceList) {
		for name, quantity := range from {
			if !quantity.IsZero() {
				into[name] = quantity.DeepCopy()
			}
		}
	}
	for _, layer := range layers {
		overlay(merged.Requests, layer.Requests)
		overlay(merged.Limits, layer.Limits)
	}
	return merged
}

// envFrom makes variables of a container function's files too, as stock Fission does. Of two with the same key,
// the later one holds.
func envFrom(fn *fv1.Function, variables []agentapi.Object) (sources []corev1.EnvFromSource) {
	for _, ref := range fn.Spec.ConfigMaps {
		sources = append(sources, envSource(agentapi.ConfigMap, ref.Name))
	}
	for _, ref := range fn.Spec.Secrets {
		sources = append(sources, envSource(agentapi.Secret, ref.Name))
	}
	for _, object := range variables {
		if !object.Inline() {
			sources = append(sources, envSource(object.Kind, object.Name))
		}
	}
	return sources
}

// inlineVariables returns those of a container function's annotation that its container does not set itself. Kubernetes
// has them override those of Secrets and ConfigMaps, whose keys we do not know.
func inlineVariables(variables []agentapi.Object, given []corev1.EnvVar) (env []corev1.EnvVar) {
	for _, object := range variables {
		for _, name := range slices.Sorted(maps.Keys(object.Data)) {
			if !slices.ContainsFunc(given, func(v corev1.EnvVar) bool { return v.Name == name }) {
				// The kubelet expands $(NAME) in a value.
				env = append(env, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(string(object.Data[name]), "$", "$$")})
			}
		}
	}
	return env
}

func envSource(kind agentapi.Kind, name string) corev1.EnvFromSource {
	reference := corev1.LocalObjectReference{Name: name}
	if kind == agentapi.Secret {
		return corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: reference}}
	}
	return corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: reference}}
}
