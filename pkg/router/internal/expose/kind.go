package expose

import (
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fission-mt/fission-mt/internal/informer"
)

// kind caches and deletes either the Ingresses or the HTTPRoutes that belong to triggers.
type kind struct {
	groupVersionKind schema.GroupVersionKind
	client           dynamic.ResourceInterface
	informer         *informer.Informer[*unstructured.Unstructured]
	// failed is closed at the first error of the informer.
	failed chan struct{}
	index  *ownerIndex
}

// newKind calls changed with the trigger of each object that comes, changes or goes.
func newKind(options Options, name string, resource schema.GroupVersionResource, changed func(trigger types.NamespacedName)) *kind {
	clients := options.Client.Resource(resource)
	k := &kind{
		groupVersionKind: resource.GroupVersion().WithKind(name),
		client:           clients.Namespace(options.Namespace),
		failed:           make(chan struct{}),
		index:            newOwnerIndex(),
	}
	markFailed := sync.OnceFunc(func() { close(k.failed) })
	k.informer = informer.New(informer.Kind[*unstructured.Unstructured]{
		Resource:      resource.Resource,
		Client:        informer.ClientFor(clients.Namespace),
		LabelSelector: triggerLabel + "," + namespaceLabel,
	}, informer.Options[*unstructured.Unstructured]{
		Namespace: options.Namespace,
		Log:       options.Log,
		Handle: func(before, after *unstructured.Unstructured) {
			k.index.update(before, after)
			for _, object := range []*unstructured.Unstructured{before, after} {
				if object != nil {
					changed(owner(object))
				}
			}
		},
		Report: func(err error) {
			if err != nil {
				markFailed()
			}
		},
	})
	return k
}

// awaitFirstList returns once the first list has come or has failed.
func (k *kind) awaitFirstList(ctx context.Context) {
	select {
	case <-k.informer.Synced():
	case <-k.failed:
	case <-ctx.Done():
	}
}

// deleteOthers deletes the trigger's objects, except for the one with that name.
func (k *kind) deleteOthers(ctx context.Context, trigger types.NamespacedName, except string) error {
	var errs []error
	for _, object := range k.index.objectsOf(trigger) {
		if object.GetName() == except {
			continue
		}
		err := k.client.Delete(ctx, object.GetName(), *metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			errs = append(errs, fmt.Errorf("deleting the %s %s: %w", k.groupVersionKind.Kind, object.GetName(), err))
		}
	}
	return errors.Join(errs...)
}
