package provision

import (
	"cmp"
	"context"
	"sync"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// specDigestAnnotation exists only in our cache, where it stands in for an object's spec.
const specDigestAnnotation = "spec digest"

// managedKind writes the objects of one kind that profiles ask for. One informer follows them in all namespaces.
type managedKind[T tenancy.Object, Spec any] struct {
	name   string
	client func(namespace string) client[T]
	// build makes an object from its parts, and spec returns the second.
	build func(metav1.ObjectMeta, Spec) T
	spec  func(T) Spec
	// annotation, if set, is one that holds a part of the spec.
	annotation string

	informer *informer.Informer[T]
	// creating maps each object that we have created, and that the watch has yet to show, to its spec's digest. The event
	// of such a create needs no resync. That would repeat every other create which some other cache has yet to show.
	creating sync.Map
}

// initInformer makes the informer. The kind's Trim runs once the spec's digest is taken, and may drop the spec.
// Of the annotations, only [managedKind.annotation] is cached.
// specChanged hears of each object that comes, goes or gets another spec, and updated, if set, of all other changes.
func (k *managedKind[T, Spec]) initInformer(kind informer.Kind[T], log logr.Logger, specChanged func(namespace string), updated informer.Handler[T]) {
	var none T
	trim := kind.Trim
	kind.LabelSelector = provisionedSelector
	kind.MayLag = true
	kind.Trim = func(object T) {
		object.SetLabels(nil)
		annotations := map[string]string{specDigestAnnotation: digest.Full(k.spec(object))}
		if value, set := object.GetAnnotations()[k.annotation]; set {
			annotations[k.annotation] = value
		}
		object.SetAnnotations(annotations)
		if trim != nil {
			trim(object)
		}
	}
	k.informer = informer.New(kind, informer.Options[T]{Log: log, Handle: func(before, after T) {
		object := cmp.Or(after, before)
		key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		switch {
		case before == none:
			ownCreate := k.creating.CompareAndDelete(key, specDigest(after))
			if !ownCreate {
				specChanged(key.Namespace)
			}
		case after == none:
			k.creating.Delete(key)
			specChanged(key.Namespace)
		case specDigest(before) != specDigest(after):
			specChanged(key.Namespace)
		case updated != nil:
			updated(before, after)
		}
	}})
}

func specDigest(cached metav1.Object) string { return cached.GetAnnotations()[specDigestAnnotation] }

// ensure gives the named object that spec, or deletes it if the spec is nil. The spec must have the API server's
// defaults filled in. With distrustCache, the object is written even if the cache shows it as it should be.
func (k *managedKind[T, Spec]) ensure(ctx context.Context, handle *tenancy.Tenant, name string, spec *Spec, distrustCache bool) error {
	var none T
	key := types.NamespacedName{Namespace: handle.Name(), Name: name}
	// If the last create is still on its way, it may no longer be what is wanted, so its event must cause a resync.
	k.creating.Delete(key)
	cached := k.informer.Get(key.Namespace, name)
	switch {
	case spec == nil && cached == none:
		return nil
	case spec == nil:
		return wrapError(k.name, name, managed.Delete(ctx, k.client(key.Namespace), cached))
	case cached == none:
		k.creating.Store(key, digest.Full(*spec))
	case specDigest(cached) == digest.Full(*spec) && !distrustCache:
		return nil
	}
	// The cached version is no precondition, because a quota's status changes with every pod.
	err := apply(ctx, handle, k.client(key.Namespace), none, k.build(provisioned(key.Namespace, name), *spec), "spec")
	if err != nil {
		k.creating.Delete(key)
	}
	return wrapError(k.name, name, err)
}
