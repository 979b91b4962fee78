package usage

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

// Trash holds the archives that this install has set aside. They stay where they are, and only carry a mark.
type Trash struct {
	Store    store.Store
	Packages Packages
	// Install is the UID of the install namespace.
	Install types.UID
	// Exclusive is set if no other install uses the store.
	Exclusive bool
	Log       logr.Logger
}

// Manages reports whether the archive is this install's to count and to prune.
func (t Trash) Manages(archive store.Archive) bool {
	return t.Exclusive || archive.Has(store.UsedBy(t.Install))
}

// Contains reports whether the archive is set aside.
func (t Trash) Contains(archive store.Archive) bool { return !t.since(archive).IsZero() }

func (t Trash) since(archive store.Archive) time.Time {
	since, _ := archive.SetAside(t.Install)
	return since
}

// Put sets the archive aside.
func (t Trash) Put(ctx context.Context, archive store.Archive, why string) error {
	err := t.Store.Mark(ctx, archive, store.SetAsideBy(t.Install, time.Now()))
	if err == nil {
		t.Log.Info("set aside an archive", "id", archive.ID, "why", why)
	}
	return err
}

// Restore brings the archive back, if it is set aside.
func (t Trash) Restore(ctx context.Context, archive store.Archive) error {
	_, marks := archive.SetAside(t.Install)
	for _, mark := range marks {
		if err := t.Store.Unmark(ctx, archive, mark); err != nil {
			return err
		}
		t.Log.Info("brought back an archive that was set aside", "id", archive.ID)
	}
	return nil
}

// Unused returns those of the namespace's archives that are set aside and that none of its Packages refers to now.
// The one that was set aside first comes first.
func (t Trash) Unused(ctx context.Context, namespace string, archives []store.Archive) ([]store.Archive, error) {
	archives = slices.DeleteFunc(slices.Clone(archives), func(archive store.Archive) bool { return !t.Contains(archive) })
	if len(archives) == 0 {
		return nil, nil
	}
	found, err := listReferences(ctx, t.Packages, namespace)
	if err != nil {
		return nil, err
	}
	t.sort(archives)
	return slices.DeleteFunc(archives, func(archive store.Archive) bool { return len(found.usersOf(archive)) > 0 }), nil
}

func (t Trash) sort(archives []store.Archive) {
	slices.SortFunc(archives, func(a, b store.Archive) int { return t.since(a).Compare(t.since(b)) })
}

// Delete ends this install's use of an archive, and reports whether it did: the archive may have come back since it
// was listed. Of the installs that share an archive, the last one deletes it.
func (t Trash) Delete(ctx context.Context, archive store.Archive, why string) (bool, error) {
	archive, err := t.Store.Stat(ctx, archive.ID)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, nil
	case err != nil, !t.Contains(archive):
		return false, err
	case t.Exclusive || !archive.UsedByOthers(t.Install):
		t.Log.Info("deleting an archive that was set aside", "id", archive.ID, "why", why)
		err := t.Store.Delete(ctx, archive)
		return err == nil, err
	}
	_, marks := archive.SetAside(t.Install)
	for _, mark := range append(marks, store.UsedBy(t.Install)) {
		if err := t.Store.Unmark(ctx, archive, mark); err != nil {
			return false, err
		}
	}
	return true, nil
}
