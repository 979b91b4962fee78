package informer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Object is a pointer to a Kubernetes API type.
type Object interface {
	comparable
	metav1.Object
	runtime.Object
}

// Handler hears of each change after the cache has taken it: before is nil for an addition, after for a
// deletion. An object replaced by another of the same name is a deletion and then an addition. Versions may be
// skipped. Calls do not overlap, and the cache stands still during one, so a handler must not wait.
type Handler[T Object] func(before, after T)

// notify calls the handler, which may be nil, for one object's change.
func (handle Handler[T]) notify(before, after T) {
	var none T
	switch {
	case handle == nil, before == none && after == none:
	case before != none && after != none && before.GetUID() != after.GetUID():
		handle(before, none)
		handle(none, after)
	default:
		handle(before, after)
	}
}

// Kind describes what to watch, in whichever namespace.
type Kind[T Object] struct {
	// Resource names the kind in errors and metrics.
	Resource string
	// Client is usually made by [ClientFor].
	Client                       func(namespace string) cache.ListerWatcherWithContext
	LabelSelector, FieldSelector string
	// Trim, if set, drops what is not needed from an object before it is cached. It is called once for each version.
	Trim func(T)
	// PerTenant forbids watching the kind in all namespaces on behalf of tenants, which would hold all of the
	// cluster's objects of it. It is implied for Secrets and ConfigMaps.
	PerTenant bool
	// MayLag lets the API server list from its own cache. Otherwise it may go through all objects in etcd for each page.
	MayLag bool
}

// TypedClient is the part of a generated client that an informer needs.
type TypedClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// ClientFor adapts a generated client's getter, such as CoreV1().Pods, for [Kind].
func ClientFor[List runtime.Object, Client TypedClient[List]](in func(namespace string) Client) func(string) cache.ListerWatcherWithContext {
	return func(namespace string) cache.ListerWatcherWithContext {
		client := in(namespace)
		return &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, options)
			},
			WatchFuncWithContext: client.Watch,
		}
	}
}

// Namespaces is the kind for all of them. The caller may narrow it.
func Namespaces(client typedcorev1.NamespaceInterface) Kind[*corev1.Namespace] {
	return Kind[*corev1.Namespace]{Resource: "namespaces", Client: ClientFor(func(string) typedcorev1.NamespaceInterface { return client })}
}
