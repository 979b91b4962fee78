package usage

import (
	"context"
	"maps"
	"time"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const (
	// The interval between two searches is a tenth of the time since the last upload, and at least minSearchInterval.
	minSearchInterval = time.Second
	// After searchTimeout the pruner's rounds, and the first read, are left to find the owner.
	searchTimeout = time.Hour
)

// OwnerFinder searches for the first Packages of new unscoped archives. Until its owner is recorded, an archive
// goes to whoever knows its id, so that must not wait for a function's first start.
type OwnerFinder struct {
	owners *Owners
	added  chan store.Archive
}

// NewOwnerFinder does nothing until [OwnerFinder.Run].
func NewOwnerFinder(owners *Owners) *OwnerFinder {
	return &OwnerFinder{owners: owners, added: make(chan store.Archive, 1024)}
}

// Add starts the search for a new upload. It never blocks: an upload that finds no room gets its owner from the pruner
// or at its first read.
func (f *OwnerFinder) Add(archive store.Archive) {
	select {
	case f.added <- archive:
	default:
	}
}

// Run works until ctx ends.
func (f *OwnerFinder) Run(ctx context.Context) {
	waiting := map[string]store.Archive{}
	var lastUpload, nextSearch time.Time
	for {
		var due <-chan time.Time
		if len(waiting) > 0 {
			due = time.After(time.Until(nextSearch))
		}
		select {
		case <-ctx.Done():
			return
		case archive := <-f.added:
			lastUpload = time.Now()
			if soon := lastUpload.Add(minSearchInterval); len(waiting) == 0 || soon.Before(nextSearch) {
				nextSearch = soon
			}
			waiting[archive.ID] = archive
		case <-due:
			f.search(ctx, waiting)
			nextSearch = time.Now().Add(max(minSearchInterval, time.Since(lastUpload)/10))
		}
	}
}

// search assigns owners, and removes the archives that have one now or have waited too long. What fails is tried at
// the next search.
func (f *OwnerFinder) search(ctx context.Context, waiting map[string]store.Archive) {
	found, _ := f.owners.lister.fresh(ctx)
	maps.DeleteFunc(waiting, func(_ string, archive store.Archive) bool {
		archive, err := f.owners.assign(ctx, archive, found, true)
		return err == nil && archive.HasOwner() || time.Since(archive.Modified) > searchTimeout
	})
}
