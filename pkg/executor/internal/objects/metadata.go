// Package objects builds the executor's Kubernetes objects from Environments and Functions. It makes no request.
package objects

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/role"
)

const (
	// EnvironmentAnnotation on a pod holds the [EnvironmentHash] that it was made from.
	EnvironmentAnnotation = "fission.io/environment-hash"
	// RevisionAnnotation on a pod identifies the spec, code, Secrets and ConfigMaps that it was given.
	RevisionAnnotation = "fission.io/revision"
	// ClaimAnnotation on a pod holds the [ClaimLabels] that it is about to get. The labels themselves come later, because
	// with them it leaves its pool, and the making of its successor would compete with its start for the API server and the node.
	ClaimAnnotation = "fission.io/claim"
	// DetachedAnnotation marks a pod that has been taken from its ReplicaSet.
	DetachedAnnotation = "fission.io/detached"

	// ReadyCondition is the condition that both Functions and Environments have.
	ReadyCondition = "Ready"
)

// LoadedAnnotation is the annotation that the pod of an infinite environment has while it serves the function.
func LoadedAnnotation(function types.UID) string {
	return wellknown.LoadedAnnotationPrefix + string(function)
}

// Builder holds the operator's settings.
type Builder struct {
	*podspec.Composer
	settings role.Pods
}

// NewBuilder returns a builder with those settings.
func NewBuilder(settings role.Pods) *Builder {
	return &Builder{Composer: podspec.NewComposer(settings, "/userfunc"), settings: settings}
}

// EnvironmentHash covers what a running function can notice of its environment. A change of anything else,
// such as the pool's size or the agent's image, leaves specialized pods alone.
func EnvironmentHash(env *fv1.Environment) string {
	spec := env.Spec
	return digest.Short(env.UID, spec.Version, spec.Runtime, spec.Resources, spec.KeepArchive, Infinite(env))
}

// Infinite reports whether the environment's functions share one pod.
func Infinite(env *fv1.Environment) bool {
	return env.Spec.AllowedFunctionsPerContainer == fv1.AllowedFunctionsPerContainerInfinite
}

// ClaimLabels take a pod out of its pool and give it to one generation of a function.
func ClaimLabels(fn *fv1.Function) map[string]string {
	labels := maputil.Merge(functionLabels(fn), map[string]string{
		fv1.MANAGED:             "false",
		fv1.FUNCTION_GENERATION: strconv.FormatInt(fn.Generation, 10),
	})
	// The recorder files the pod's lines and memory under that function.
	if function := fn.Labels[annotation.StandInLabel]; function != "" {
		labels[annotation.StandInLabel] = function
	}
	return labels
}

func environmentLabels(env *fv1.Environment) map[string]string {
	return map[string]string{
		fv1.ENVIRONMENT_NAME:      naming.LabelValue(env.Name),
		fv1.ENVIRONMENT_NAMESPACE: env.Namespace,
		fv1.ENVIRONMENT_UID:       string(env.UID),
	}
}

func functionLabels(fn *fv1.Function) map[string]string {
	return map[string]string{
		fv1.EXECUTOR_TYPE:      string(fnspec.ExecutorType(fn)),
		fv1.FUNCTION_NAME:      naming.LabelValue(fn.Name),
		fv1.FUNCTION_NAMESPACE: fn.Namespace,
		fv1.FUNCTION_UID:       string(fn.UID),
	}
}

// inherited returns the labels or annotations of a tenant's object without those that mean something to us,
// to kubectl or to the Deployment controller.
func inherited(entries map[string]string) map[string]string {
	reserved := []string{
		fv1.EXECUTOR_TYPE, fv1.MANAGED, fv1.ENVIRONMENT_NAME, fv1.ENVIRONMENT_NAMESPACE, fv1.ENVIRONMENT_UID,
		fv1.FUNCTION_NAME, fv1.FUNCTION_NAMESPACE, fv1.FUNCTION_UID, corev1.LastAppliedConfigAnnotation,
	}
	own := maps.Clone(entries)
	maps.DeleteFunc(own, func(key, value string) bool {
		return slices.Contains(reserved, key) || key+"="+value == wellknown.BuilderSelector ||
			strings.HasPrefix(key, "deployment.kubernetes.io/") || strings.HasPrefix(key, "fission.io/") || strings.HasPrefix(key, wellknown.LoadedAnnotationPrefix)
	})
	return own
}

// uidSuffix is as long as upstream's, so that short names come out the same.
func uidSuffix(object metav1.Object) string {
	uid := string(object.GetUID())
	return uid[max(0, len(uid)-17):]
}
