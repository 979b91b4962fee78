package usage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const (
	roundTimeout = 30 * time.Minute
	retryDelay   = time.Minute
	// MinRetention is how long an archive stays set aside even on a volume that is nearly full.
	MinRetention = 24 * time.Hour
)

// Pruner compares the store with the Packages, round after round. It marks the archives in use, sets aside those of
// this install that were unused in two rounds in a row, and deletes them when their retention ends.
type Pruner struct {
	Store    store.Store
	Packages Packages
	Owners   *Owners
	Trash    Trash
	// MarkOnly turns pruning off. The marks are needed all the same, by this install and by others in the store.
	MarkOnly bool
	// Interval is the time between rounds, and so the grace period.
	Interval  time.Duration
	Retention time.Duration
	// WantFree is how many bytes of a volume, up to a quarter of it, archives that are set aside must leave free.
	WantFree int64
	Log      logr.Logger
}

// Run works until ctx ends.
func (p Pruner) Run(ctx context.Context) {
	var candidates map[string]bool
	for {
		// A failed round has no candidates, so the grace period begins anew.
		var err error
		candidates, err = p.round(ctx, candidates)
		delay := p.Interval
		if err != nil && ctx.Err() == nil {
			p.Log.Error(err, "pruned nothing")
			delay = min(delay, retryDelay)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// round makes one pass over the store. The candidates are the ids of the archives that were unused in the last round.
// It prunes those of them that still are, and returns the candidates for the next round.
func (p Pruner) round(ctx context.Context, candidates map[string]bool) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	upgraded, err := p.Owners.isUpgraded(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the store's marks: %w", err)
	}
	archives, err := p.Store.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the archives: %w", err)
	}
	var found references
	if len(archives) > 0 || !upgraded {
		found, err = listReferences(ctx, p.Packages, metav1.NamespaceAll)
		if err != nil {
			return nil, err
		}
	}

	unused := map[string]bool{}
	var deletable []store.Archive
	var failed error
	for _, archive := range archives {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case len(found.usersOf(archive)) > 0:
			failed = cmp.Or(failed, p.markInUse(ctx, archive, found, upgraded))
			continue
		case p.MarkOnly, !p.Trash.Manages(archive):
			continue
		case !candidates[archive.ID]:
			// It is unused for the first time, and gets until the next round.
		case !p.Trash.Contains(archive):
			failed = cmp.Or(failed, p.Trash.Put(ctx, archive, "no package refers to it"))
		case len(found[archive.Name()]) == 0:
			// Another namespace's Package spares it, since that may fetch it straight from a public bucket.
			deletable = append(deletable, archive)
		}
		unused[archive.ID] = true
	}
	if !upgraded && failed == nil {
		failed = p.Owners.finishUpgrade(ctx, archives, found)
	}
	failed = cmp.Or(failed, p.expire(ctx, deletable))
	if failed != nil && ctx.Err() == nil {
		p.Log.Error(failed, "cannot mark or prune some archives")
	}
	return unused, nil
}

// markInUse records whose an archive is, and that this install uses it. A Package that cannot open the archive does not
// count as a use. Otherwise a tenant could name another install's archive, delete the Package again, and so have our
// pruner delete that archive.
func (p Pruner) markInUse(ctx context.Context, archive store.Archive, found references, upgraded bool) error {
	if err := p.Trash.Restore(ctx, archive); err != nil {
		return err
	}
	// The owner comes first: with any mark, an archive no longer counts as inherited.
	archive, err := p.Owners.assign(ctx, archive, found, upgraded)
	used := store.UsedBy(p.Trash.Install)
	if err != nil || archive.Has(used) {
		return err
	}
	opens, err := p.Owners.opensForAny(ctx, archive, found.usersOf(archive))
	if !opens {
		return err
	}
	return p.Store.Mark(ctx, archive, used)
}

// expire deletes the archives whose retention has ended, and younger ones while the volume is short of room.
func (p Pruner) expire(ctx context.Context, setAside []store.Archive) (failed error) {
	p.Trash.sort(setAside)
	for _, archive := range setAside {
		age := time.Since(p.Trash.since(archive))
		why := "its retention has ended"
		if age < p.Retention {
			space, err := p.Store.Space()
			if err != nil || age < MinRetention || space.Free >= min(p.WantFree, space.Size/4) {
				return cmp.Or(failed, err)
			}
			why = "the volume is nearly full"
		}
		_, err := p.Trash.Delete(ctx, archive, why)
		failed = cmp.Or(failed, err)
	}
	return failed
}
