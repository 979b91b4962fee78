package subscription

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// object is a watched object of any kind.
type object interface {
	metav1.Object
	// Size is the length of its protobuf encoding.
	Size() int
}

// kind is a type that triggers can watch.
type kind struct {
	name  string
	empty func() object
	watch func(ctx context.Context, tenant *tenancy.Tenant, changed func(before, after object)) (stop func(), err error)
}

func watchableKinds(kube kubernetes.Interface) []kind {
	core := kube.CoreV1()
	return []kind{
		newKind[corev1.Pod]("Pod", "pods", tenancy.ClientFor(core.Pods)),
		newKind[corev1.Service]("Service", "services", tenancy.ClientFor(core.Services)),
		newKind[corev1.ReplicationController]("ReplicationController", "replicationcontrollers", tenancy.ClientFor(core.ReplicationControllers)),
		newKind[batchv1.Job]("Job", "jobs", tenancy.ClientFor(kube.BatchV1().Jobs)),
	}
}

func newKind[Value any, T interface {
	*Value
	tenancy.Object
	object
}](name, resource string, client func(namespace string) cache.ListerWatcherWithContext) kind {
	// A nil pointer must become a nil interface.
	untyped := func(typed T) object {
		var none T
		if typed == none {
			return nil
		}
		return typed
	}
	empty := func() object { return T(new(Value)) }
	return kind{name: name, empty: empty, watch: func(ctx context.Context, tenant *tenancy.Tenant, changed func(before, after object)) (func(), error) {
		_, stop, err := tenancy.WatchUntilStopped(ctx, tenant, tenancy.Kind[T]{Resource: resource, Client: client, PerTenant: true},
			func(before, after T) { changed(untyped(before), untyped(after)) })
		return stop, err
	}}
}
