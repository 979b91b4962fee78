package provision

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// kept is a kind of object that profiles ask for. One watch follows ours in all namespaces.
type kept[T tenancy.Object, Spec any] struct {
	kind      string
	informer  cache.SharedIndexInformer
	listError *listError
	client    func(namespace string) updater[T]
	spec      func(T) *Spec
	empty     func(metav1.ObjectMeta) T
	// pending, if set, says that an object is not enforced yet.
	pending func(T) bool
	// lastEnforced is when any object last ceased to be pending.
	lastEnforced atomic.Pointer[time.Time]
	// usage, if set, reads what an object counts.
	usage func(T) profile.Usage
	// creating holds, by key, the digests of creates that the watch has yet to show. They need no resync, which
	// would repeat each create that another cache has yet to show.
	creating sync.Map
}

// summary is all that is cached of an object, since every idle tenant has some.
type summary struct {
	metav1.PartialObjectMetadata
	digest  string
	pending bool
	usage   profile.Usage
}

func (k *kept[T, Spec]) summarize(item any) (any, error) {
	object, ok := item.(T)
	if !ok {
		return item, nil
	}
	s := &summary{digest: digest.Short(k.spec(object)), pending: k.pending != nil && k.pending(object)}
	s.Namespace, s.Name, s.UID, s.ResourceVersion = object.GetNamespace(), object.GetName(), object.GetUID(), object.GetResourceVersion()
	if k.usage != nil {
		s.usage = k.usage(object)
	}
	return s, nil
}

// watch calls changed for each object that comes, goes or gets another spec, until ctx ends.
func (k *kept[T, Spec]) watch(ctx context.Context, changed func(namespace string)) {
	notify := func(item any) {
		if name, err := cache.DeletionHandlingObjectToName(item); err == nil {
			changed(name.Namespace)
		}
	}
	// Neither can fail before the informer has run.
	_ = k.informer.SetTransform(k.summarize)
	_, _ = k.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) {
			if added, ok := item.(*summary); !ok || !k.creating.CompareAndDelete(added.Namespace+"/"+added.Name, added.digest) {
				notify(item)
			}
		},
		UpdateFunc: func(before, after any) {
			// A quota's status changes with every pod.
			old, _ := before.(*summary)
			now, _ := after.(*summary)
			if old == nil || now == nil || old.digest != now.digest {
				notify(after)
			} else if old.pending && !now.pending {
				k.lastEnforced.Store(new(time.Now()))
			}
		},
		DeleteFunc: func(item any) {
			if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(item); err == nil {
				k.creating.Delete(key)
			}
			notify(item)
		},
	})
	k.informer.RunWithContext(ctx)
}

func (k *kept[T, Spec]) cached(namespace, name string) *summary {
	item, _, _ := k.informer.GetStore().GetByKey(namespace + "/" + name)
	found, _ := item.(*summary)
	return found
}

// keep gives the named object that spec, or deletes it if there is none. The spec must have the API server's defaults.
// With verify, the cache is not taken at its word that the object is there.
func (k *kept[T, Spec]) keep(ctx context.Context, handle *tenancy.Tenant, name string, spec *Spec, verify bool) error {
	namespace := handle.Name()
	// If the last create is still on its way, it may no longer be what is wanted.
	key := namespace + "/" + name
	k.creating.Delete(key)
	cached := k.cached(namespace, name)
	if spec == nil && cached == nil || spec != nil && cached != nil && !verify && cached.digest == digest.Short(spec) {
		return nil
	}
	wanted := k.empty(provisioned(namespace, name))
	if spec == nil {
		return describe(k.kind, wanted, managed.Delete(ctx, k.client(namespace), cached))
	}
	*k.spec(wanted) = *spec
	// Encoding writes to an object, and the spec is shared.
	wanted, _ = wanted.DeepCopyObject().(T)
	if cached == nil {
		k.creating.Store(key, digest.Short(spec))
	}
	err := k.write(ctx, handle, wanted, cached != nil)
	if err != nil {
		k.creating.Delete(key)
	}
	return describe(k.kind, wanted, err)
}

func (k *kept[T, Spec]) write(ctx context.Context, handle *tenancy.Tenant, wanted T, exists bool) (err error) {
	client := k.client(wanted.GetNamespace())
	var current T
	if exists {
		current, err = client.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	}
	if !exists || apierrors.IsNotFound(err) {
		var none T
		current, err = obtain(ctx, handle, client, none, wanted)
	}
	if err != nil || isProvisioned(current) && digest.Short(k.spec(current)) == digest.Short(k.spec(wanted)) {
		return err
	}
	*k.spec(current) = *k.spec(wanted)
	current.SetLabels(maputil.Merge(current.GetLabels(), wanted.GetLabels()))
	_, err = client.Update(ctx, current, metav1.UpdateOptions{})
	return err
}
