package usage

import (
	"context"
	"maps"
	"time"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const (
	// The pause between two looks is a tenth of the time since the last upload, and at least minPause.
	minPause = time.Second
	// After maxUnclaimed the pruner's rounds, and the first read, are left to find the owner.
	maxUnclaimed = time.Hour
)

// Unclaimed looks out for the first Packages of new unscoped archives. Until its owner is recorded, an archive
// goes to whoever knows its id, so that must not wait for a function's first start.
type Unclaimed struct {
	owners *Owners
	added  chan store.Archive
}

// NewUnclaimed does nothing until [Unclaimed.Run].
func NewUnclaimed(owners *Owners) *Unclaimed {
	return &Unclaimed{owners: owners, added: make(chan store.Archive, 1024)}
}

// Add tells of an upload. It never blocks.
func (u *Unclaimed) Add(archive store.Archive) {
	select {
	case u.added <- archive:
	default:
	}
}

// Run works until ctx ends.
func (u *Unclaimed) Run(ctx context.Context) {
	waiting := map[string]store.Archive{}
	var lastUpload, nextLook time.Time
	for {
		var due <-chan time.Time
		if len(waiting) > 0 {
			due = time.After(time.Until(nextLook))
		}
		select {
		case <-ctx.Done():
			return
		case archive := <-u.added:
			lastUpload = time.Now()
			if soon := lastUpload.Add(minPause); len(waiting) == 0 || soon.Before(nextLook) {
				nextLook = soon
			}
			waiting[archive.ID] = archive
		case <-due:
			u.look(ctx, waiting)
			nextLook = time.Now().Add(max(minPause, time.Since(lastUpload)/10))
		}
	}
}

// look removes the archives that have an owner now, or have waited too long. What fails is tried at the next look.
func (u *Unclaimed) look(ctx context.Context, waiting map[string]store.Archive) {
	found, _ := u.owners.lister.fresh(ctx)
	maps.DeleteFunc(waiting, func(_ string, archive store.Archive) bool {
		archive, err := u.owners.assign(ctx, archive, found, true)
		return err == nil && archive.HasOwner() || time.Since(archive.Modified) > maxUnclaimed
	})
}
