package directory

import (
	"cmp"
	"context"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// lookupDelay is how long a watch has to show an object before the API server is asked for it.
const lookupDelay = 200 * time.Millisecond

// Await returns once this replica routes by the writes, or when ctx ends.
//
// The watches settle all cases but one. An object that is not in the cache may be on its way, or may have been deleted
// since. No resource version tells which, because a shared watch reorders a tenant's objects and a list skips deleted
// ones. So if an object stays away, the API server is asked. It is asked again only after the namespace has changed.
func (d *Directory) Await(ctx context.Context, writes invoke.Await) invoke.Awaited {
	changed, stop := d.waiters.add(writes.Namespace)
	defer stop()
	w := &wait{directory: d, writes: writes, stored: map[objectKey]types.UID{}}
	var lookup <-chan time.Time
	for storedIsCurrent := false; ; {
		if w.check() {
			return invoke.Awaited{Shown: true, Refusal: w.refusal}
		}
		if lookup == nil && !storedIsCurrent && len(w.absent) > 0 {
			lookup = time.After(lookupDelay)
		}
		select {
		case <-ctx.Done():
			return invoke.Awaited{}
		case <-changed:
			storedIsCurrent = false
		case <-lookup:
			lookup = nil
			storedIsCurrent = w.lookUpAbsent(ctx) == nil
		}
	}
}

// objectKey names a Function or an HTTPTrigger within its namespace.
type objectKey struct {
	name      string
	isTrigger bool
}

// wait is one call of [Directory.Await].
type wait struct {
	directory *Directory
	writes    invoke.Await
	// stored has the API server's answers so far: an object's UID, or "" if there is none of that name.
	stored map[objectKey]types.UID

	// absent has the objects that the last check missed in the cache, and refusal the first refusal that it found.
	absent  []objectKey
	refusal string
}

// check reports whether the wait is over.
func (w *wait) check() (done bool) {
	w.absent = nil
	w.refusal = ""
	t, ok := w.directory.tenants.Get(w.writes.Namespace)
	if !ok || t.handle.UID() != w.writes.NamespaceUID {
		// A namespace that is not even being loaded has nothing left to delete.
		uid, _ := w.directory.options.Wanted(w.writes.Namespace)
		stays := func(written invoke.Written) bool { return !written.Deleted }
		return uid != w.writes.NamespaceUID && !slices.ContainsFunc(w.writes.Functions, stays) && !slices.ContainsFunc(w.writes.Triggers, stays)
	}

	t.mu.RLock()
	defer t.mu.RUnlock()
	// All are looked at, so that one round of lookups covers them.
	done = true
	for _, written := range w.writes.Functions {
		var cached metav1.Object
		if fn := t.functions[written.Name]; fn != nil {
			cached = fn.object
		}
		done = w.shows(objectKey{name: written.Name}, cached, written) && done
	}
	for _, written := range w.writes.Triggers {
		done = w.showsTriggerLocked(t.triggers[written.Name], written) && done
	}
	return done
}

// shows reports whether the cached object, which may be nil, is the written one or has come after it.
func (w *wait) shows(key objectKey, cached metav1.Object, written invoke.Written) bool {
	switch {
	case cached != nil && written.Deleted && cached.GetUID() == written.UID:
		return false
	case cached != nil && written.ResourceVersion != "":
		// The versions of one kind are in order, so this also tells a successor of that name from a predecessor.
		order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written.ResourceVersion)
		return err == nil && order >= 0
	case written.Deleted, cached != nil && cached.GetUID() == written.UID:
		return true
	default:
		uid, known := w.storedUID(key)
		return known && uid != written.UID && (cached == nil || cached.GetUID() == uid)
	}
}

// showsTriggerLocked is shows for a trigger, which may be nil. A public one must also be served or refused.
func (w *wait) showsTriggerLocked(tr *trigger, written invoke.Written) bool {
	key := objectKey{name: written.Name, isTrigger: true}
	if tr == nil {
		return w.shows(key, nil, written)
	}
	if !w.shows(key, tr.object, written) {
		return false
	}
	served := tr.listed != nil && tr.claimant.Serves(tr.wants, nil) && tr.listed.Rival() == nil
	if served || tr.object.UID != written.UID || isPrivate(tr.object) {
		return true
	}
	message := w.refusalLocked(tr)
	w.refusal = cmp.Or(w.refusal, message)
	return message != ""
}

// refusalLocked says why the trigger is not served, or nothing if a watch that lags may be the cause.
func (w *wait) refusalLocked(tr *trigger) string {
	if tr.refusal != nil && tr.refusal.missingFunction != "" {
		if uid, known := w.storedUID(objectKey{name: tr.refusal.missingFunction}); known && uid == "" {
			return tr.refusal.message
		}
		return ""
	}
	admitted := meta.FindStatusCondition(tr.object.Status.Conditions, fv1.HTTPTriggerConditionRouteAdmitted)
	if admitted == nil || admitted.Status != metav1.ConditionFalse || admitted.ObservedGeneration != tr.object.Generation {
		return ""
	}
	// Only the leader decides conflicts. Any other refusal of the leader's is out of date unless this replica agrees.
	if admitted.Reason == fv1.HTTPTriggerReasonRouteConflict || tr.refusal != nil && tr.refusal.reason == admitted.Reason {
		return admitted.Message
	}
	return ""
}

// storedUID returns what the API server last said of an object that the cache lacks, and notes it for the next lookup.
func (w *wait) storedUID(key objectKey) (uid types.UID, known bool) {
	w.absent = append(w.absent, key)
	uid, known = w.stored[key]
	return uid, known
}

func (w *wait) lookUpAbsent(ctx context.Context) error {
	for _, key := range w.absent {
		uid, err := w.lookUp(ctx, key)
		if err != nil {
			return err
		}
		w.stored[key] = uid
	}
	return nil
}

// lookUp returns the UID of the stored object, or "" if it is gone or going. It lists, since the router may not get.
func (w *wait) lookUp(ctx context.Context, key objectKey) (uid types.UID, err error) {
	client := w.directory.options.Fission.CoreV1()
	byName := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, key.name).String()}
	var list runtime.Object
	if key.isTrigger {
		list, err = client.HTTPTriggers(w.writes.Namespace).List(ctx, byName)
	} else {
		list, err = client.Functions(w.writes.Namespace).List(ctx, byName)
	}
	if err != nil {
		return "", err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(metav1.Object); ok && object.GetDeletionTimestamp() == nil {
			uid = object.GetUID()
		}
		return nil
	})
	return uid, err
}
