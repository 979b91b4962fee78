package usage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
)

const roundTimeout = 30 * time.Minute

// Pruner deletes the archives that no Package referred to in two rounds in a row.
type Pruner struct {
	Store    store.Store
	Packages Packages
	// Interval is the pause between rounds, and so the grace period.
	Interval time.Duration
	Log      logr.Logger
}

// Run prunes until ctx ends.
func (p Pruner) Run(ctx context.Context) {
	var suspects map[string]bool
	for {
		// A failed round has no suspects, so the grace period begins anew.
		var err error
		if suspects, err = p.round(ctx, suspects); err != nil && ctx.Err() == nil {
			p.Log.Error(err, "pruned nothing")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(p.Interval):
		}
	}
}

// round deletes the suspects that are still unused, and returns the next round's, by id.
func (p Pruner) round(ctx context.Context, suspects map[string]bool) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	archives, err := p.Store.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the archives: %w", err)
	}
	if len(archives) == 0 {
		return map[string]bool{}, nil
	}
	used := map[string]bool{}
	if err := eachReference(ctx, p.Packages, func(_ *fv1.Package, name string) { used[name] = true }); err != nil {
		return nil, err
	}

	unused, deleted := map[string]bool{}, 0
	for _, archive := range archives {
		if used[archive.Name()] || ctx.Err() != nil {
			continue
		}
		if suspects[archive.ID] {
			err := p.Store.Delete(ctx, archive)
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				p.Log.V(1).Info("pruned an archive", "id", archive.ID)
				deleted++
				continue
			}
			p.Log.Error(err, "cannot prune an archive", "id", archive.ID)
		}
		unused[archive.ID] = true
	}
	if deleted > 0 {
		p.Log.Info("pruned archives that no package refers to", "count", deleted)
	}
	return unused, nil
}
