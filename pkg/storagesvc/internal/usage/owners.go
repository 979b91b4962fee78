package usage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

// Namespaces reads a Namespace from the API server.
type Namespaces interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.Namespace, error)
}

// Owners decides which namespace may open an archive. An owner is a namespace's UID, recorded as a mark.
//
// A scoped archive gets its owner when it is stored. The upload of an unscoped one names no namespace, so it goes to
// the first whose Package refers to it, and stays there. That holds only for uploads to this install: the id of any
// other archive may have been known to others for years.
//
// Stock Fission and earlier releases wrote no marks. In the pruner's first whole round each of their archives goes
// to the namespace whose Package opens it at that time, and the store is marked as upgraded. From then on a Package
// gives no right to any of them.
type Owners struct {
	store      store.Store
	install    types.UID
	static     []string
	namespaces Namespaces
	lister     *pacedLister
	log        logr.Logger

	upgraded atomic.Bool
	// assigning is held while an unscoped archive gets its owner, so that two lists of Packages do not give it two.
	assigning sync.Mutex
}

// NewOwners reads nothing yet. The names in static are those of the static namespaces.
func NewOwners(archives store.Store, install types.UID, static []string, namespaces Namespaces, packages Packages, log logr.Logger) *Owners {
	return &Owners{store: archives, install: install, static: static, namespaces: namespaces, lister: newPacedLister(packages), log: log}
}

// Owns reports whether the archive opens for the namespace without a look at any Package.
func Owns(namespace *corev1.Namespace, archive store.Archive) bool {
	scope := archive.Namespace()
	restored := namespace.Annotations[annotation.RestoreArchives] == string(namespace.UID)
	switch {
	case scope != "" && scope != namespace.Name:
		return false
	case archive.Has(store.OwnedBy(namespace.Name, namespace.UID)):
		return true
	case scope != "":
		return restored || !archive.HasOwner() && storedInLifeOf(namespace, archive)
	}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	shared := strings.FieldsFunc(namespace.Annotations[annotation.SharedArchives], isSeparator)
	return slices.Contains(shared, archive.Name()) || restored && archive.HasOwnerNamed(namespace.Name)
}

func storedInLifeOf(namespace *corev1.Namespace, archive store.Archive) bool {
	return !archive.Modified.Before(namespace.CreationTimestamp.Time)
}

// AwaitsOwner reports whether the archive is an upload that goes to the first namespace whose Package refers to it.
func (o *Owners) AwaitsOwner(archive store.Archive) bool {
	return archive.Has(store.UploadedTo(o.install)) && !archive.HasOwner()
}

// mayShare reports whether a Package of the namespace is enough to open the archive, whoever owns it.
func (o *Owners) mayShare(namespace string, archive store.Archive) bool {
	return archive.Namespace() == "" && slices.Contains(o.static, namespace)
}

// MayOpen reports whether the archive opens for the namespace, and gives it an owner if one is due. Static
// namespaces are all the operator's, so one also opens any unscoped archive that its Packages refer to.
func (o *Owners) MayOpen(ctx context.Context, namespace *corev1.Namespace, archive store.Archive) (bool, error) {
	if Owns(namespace, archive) {
		return true, nil
	}
	scope := archive.Namespace()
	mayShare := o.mayShare(namespace.Name, archive)
	if scope != "" && scope != namespace.Name || archive.HasOwner() && !mayShare {
		return false, nil
	}
	upgraded, err := o.isUpgraded(ctx)
	if err != nil || upgraded && !mayShare && !o.AwaitsOwner(archive) {
		return false, err
	}
	found, err := o.lister.fresh(ctx)
	if err != nil {
		return false, err
	}

	archive, err = o.assign(ctx, archive, found, upgraded)
	refers := slices.ContainsFunc(found.usersOf(archive), func(ref reference) bool { return ref.namespace == namespace.Name })
	if mayShare && refers && !Owns(namespace, archive) {
		mark := store.OwnedBy(namespace.Name, namespace.UID)
		archive.Marks = append(archive.Marks, mark)
		// If assign has failed to record the first user, this mark would be the only one, and that user would lose
		// the archive.
		if err == nil {
			err = o.store.Mark(ctx, archive, mark)
		}
	}
	if !Owns(namespace, archive) {
		return false, err
	}
	if err != nil {
		// Functions must start from a store that is full, or cannot be written.
		o.log.Error(err, "cannot record the owner of an archive", "id", archive.ID)
	}
	return true, nil
}

// opensForAny reports whether the archive opens for the namespace of any of the references.
func (o *Owners) opensForAny(ctx context.Context, archive store.Archive, users []reference) (bool, error) {
	asked := map[string]bool{}
	for _, user := range users {
		if asked[user.namespace] {
			continue
		}
		asked[user.namespace] = true
		namespace, err := o.namespaces.Get(ctx, user.namespace, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			return false, err
		case Owns(namespace, archive), o.mayShare(namespace.Name, archive):
			return true, nil
		}
	}
	return false, nil
}

// assign gives an archive that has no owner to its first users, if they have a right to it. It returns the archive
// with their marks, also when those could not be written.
func (o *Owners) assign(ctx context.Context, archive store.Archive, found references, upgraded bool) (store.Archive, error) {
	users := found.usersOf(archive)
	if archive.HasOwner() || len(users) == 0 {
		return archive, nil
	}
	if archive.Namespace() == "" {
		o.assigning.Lock()
		defer o.assigning.Unlock()
		marks, err := o.store.Marks(ctx, archive)
		if err != nil {
			return archive, err
		}
		archive.Marks = marks
		if archive.HasOwner() {
			return archive, nil
		}
	}

	inherited := !upgraded && len(archive.Marks) == 0
	awaitsOwner := o.AwaitsOwner(archive)
	var errs []error
	for _, user := range firstUsers(users, inherited) {
		namespace, err := o.namespaces.Get(ctx, user.namespace, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case err != nil:
			errs = append(errs, err)
		case namespace.CreationTimestamp.After(user.created):
			// It was made again after the Packages were listed.
		case inherited, awaitsOwner, archive.Namespace() != "" && storedInLifeOf(namespace, archive):
			mark := store.OwnedBy(namespace.Name, namespace.UID)
			errs = append(errs, o.store.Mark(ctx, archive, mark))
			archive.Marks = append(archive.Marks, mark)
		}
	}
	return archive, errors.Join(errs...)
}

// firstUsers returns the earliest reference, or one for each namespace that made its own in the same second.
//
// Nothing tells when a Package was edited to refer to the archive, and anyone can edit an old one. So edited Packages
// come last. But an inherited archive has opened for the oldest Package, edited or not, and must go on doing so.
func firstUsers(users []reference, inherited bool) (first []reference) {
	rank := func(ref reference) int {
		if ref.edited && !inherited {
			return 1
		}
		return 0
	}
	compare := func(a, b reference) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), a.created.Compare(b.created)) }
	earliest := slices.MinFunc(users, compare)
	for _, user := range users {
		sameNamespace := func(other reference) bool { return other.namespace == user.namespace }
		if compare(user, earliest) == 0 && !slices.ContainsFunc(first, sameNamespace) {
			first = append(first, user)
		}
	}
	return first
}

// isUpgraded reports whether the store is marked as upgraded. It asks the store each time until the answer is yes,
// since another replica may be the one that writes the mark.
func (o *Owners) isUpgraded(ctx context.Context) (bool, error) {
	if o.upgraded.Load() {
		return true, nil
	}
	marks, err := o.store.Marks(ctx, store.Archive{})
	if slices.Contains(marks, store.UpgradedBy(o.install)) {
		o.upgraded.Store(true)
	}
	return o.upgraded.Load(), err
}

// finishUpgrade marks the store as upgraded. It follows a round in which every listed archive in use got its owner.
// First it does the same for the archives that Packages name but no listing shows, which are under an earlier
// subdirectory of the bucket.
func (o *Owners) finishUpgrade(ctx context.Context, listed []store.Archive, found references) error {
	done := map[string]bool{"": true}
	for _, archive := range listed {
		done[archive.ID] = true
	}
	for _, refs := range found {
		for _, ref := range refs {
			if done[ref.id] {
				continue
			}
			done[ref.id] = true
			archive, err := o.store.Stat(ctx, ref.id)
			if store.IsOutage(err) {
				return err
			}
			if err != nil {
				// A tenant can write any id. If a bad one were an error, it could keep the upgrade from ever finishing.
				continue
			}
			if _, err := o.assign(ctx, archive, found, false); err != nil {
				return err
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return o.store.Mark(ctx, store.Archive{}, store.UpgradedBy(o.install))
}
