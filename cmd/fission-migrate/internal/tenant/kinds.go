package tenant

import (
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is one of a tenant's objects. It is untyped, so that it arrives with just the fields that it had.
type Object = *unstructured.Unstructured

// Kind is a kind of object that moves.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
	// newTyped returns an empty object, into which one of this kind must decode.
	newTyped func() any
}

func kind[T any](version schema.GroupVersion, name, resource string) *Kind {
	return &Kind{Name: name, Resource: version.WithResource(resource), newTyped: func() any { return new(T) }}
}

// The kinds that move.
var (
	Secrets       = kind[corev1.Secret](corev1.SchemeGroupVersion, "Secret", "secrets")
	ConfigMaps    = kind[corev1.ConfigMap](corev1.SchemeGroupVersion, "ConfigMap", "configmaps")
	Environments  = kind[fv1.Environment](fv1.SchemeGroupVersion, "Environment", "environments")
	Packages      = kind[fv1.Package](fv1.SchemeGroupVersion, "Package", "packages")
	Functions     = kind[fv1.Function](fv1.SchemeGroupVersion, "Function", "functions")
	HTTPTriggers  = kind[fv1.HTTPTrigger](fv1.SchemeGroupVersion, "HTTPTrigger", "httptriggers")
	TimeTriggers  = kind[fv1.TimeTrigger](fv1.SchemeGroupVersion, "TimeTrigger", "timetriggers")
	WatchTriggers = kind[fv1.KubernetesWatchTrigger](fv1.SchemeGroupVersion, "KubernetesWatchTrigger", "kuberneteswatchtriggers")
	QueueTriggers = kind[fv1.MessageQueueTrigger](fv1.SchemeGroupVersion, "MessageQueueTrigger", "messagequeuetriggers")
	Canaries      = kind[fv1.CanaryConfig](fv1.SchemeGroupVersion, "CanaryConfig", "canaryconfigs")

	// FissionKinds and Kinds have each kind after those that it refers to.
	FissionKinds = []*Kind{Environments, Packages, Functions, HTTPTriggers, TimeTriggers, WatchTriggers, QueueTriggers, Canaries}
	Kinds        = append([]*Kind{Secrets, ConfigMaps}, FissionKinds...)
)

// KindOf returns nil for an object of a kind that does not move.
func KindOf(object Object) *Kind {
	i := slices.IndexFunc(Kinds, func(k *Kind) bool {
		return k.Resource.GroupVersion().WithKind(k.Name) == object.GroupVersionKind()
	})
	if i < 0 {
		return nil
	}
	return Kinds[i]
}

// ID names an object within its tenant.
type ID struct {
	Kind *Kind
	Name string
}

// IDOf is for an object of a kind that moves.
func IDOf(object Object) ID { return ID{KindOf(object), object.GetName()} }

func (id ID) String() string { return id.Kind.Name + " " + id.Name }
