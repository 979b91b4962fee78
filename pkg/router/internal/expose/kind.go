package expose

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
)

const (
	byTrigger   = "trigger"
	byNamespace = "tenant"
	selector    = triggerLabel + "," + namespaceLabel
)

// kind is the Ingresses or the HTTPRoutes that belong to triggers.
type kind struct {
	name     string
	resource schema.GroupVersionResource
	client   dynamic.ResourceInterface
	informer cache.SharedIndexInformer
	// failed is closed at the first error of the watch.
	failed chan struct{}
}

func newKind(options Options, name string, resource schema.GroupVersionResource) *kind {
	client := options.Client.Resource(resource).Namespace(options.Namespace)
	index := func(key func(types.NamespacedName) string) cache.IndexFunc {
		return func(item any) ([]string, error) {
			object, _ := item.(*unstructured.Unstructured)
			return []string{key(owner(object))}, nil
		}
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(options.Client, resource, options.Namespace, 0, cache.Indexers{
		byTrigger:   index(types.NamespacedName.String),
		byNamespace: index(func(trigger types.NamespacedName) string { return trigger.Namespace }),
	}, func(list *metav1.ListOptions) { list.LabelSelector = selector }).Informer()
	return &kind{name: name, resource: resource, client: client, informer: informer, failed: make(chan struct{})}
}

func (k *kind) watch(ctx context.Context, log logr.Logger, changed func(types.NamespacedName)) {
	tell := func(item any) {
		if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = tombstone.Obj
		}
		if object, ok := item.(*unstructured.Unstructured); ok {
			changed(owner(object))
		}
	}
	fail := sync.OnceFunc(func() { close(k.failed) })
	// Both calls fail only for an informer that has been started.
	_ = k.informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if fail(); ctx.Err() == nil {
			log.Error(err, "cannot watch what triggers expose; retrying", "kind", k.name)
		}
	})
	_, _ = k.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    tell,
		UpdateFunc: func(before, after any) { tell(before); tell(after) },
		DeleteFunc: tell,
	})
	k.informer.RunWithContext(ctx)
}

func (k *kind) awaitFirstList(ctx context.Context) {
	select {
	case <-k.informer.HasSyncedChecker().Done():
	case <-k.failed:
	case <-ctx.Done():
	}
}

func (k *kind) find(index, key string) (objects []*unstructured.Unstructured) {
	items, _ := k.informer.GetIndexer().ByIndex(index, key)
	for _, item := range items {
		if object, ok := item.(*unstructured.Unstructured); ok && object.GetDeletionTimestamp() == nil {
			objects = append(objects, object)
		}
	}
	return objects
}

func (k *kind) delete(ctx context.Context, object *unstructured.Unstructured) error {
	err := k.client.Delete(ctx, object.GetName(), *metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting the %s %s: %w", k.name, object.GetName(), err)
	}
	return nil
}
