package limits

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/fission-mt/fission-mt/pkg/console/internal/keyed"
)

// Slots bounds how much of some work goes on at once, for each account and in sum. An account takes its own slot
// before it joins the common line, so however much it asks for, it has only a few places there.
type Slots struct {
	own    *keyed.Semaphore[string]
	common *semaphore.Weighted
}

// NewSlots returns slots that are all free.
func NewSlots(perAccount int, inSum int64) *Slots {
	return &Slots{own: keyed.NewSemaphore[string](perAccount), common: semaphore.NewWeighted(inSum)}
}

// Acquire waits for a slot, or fails when ctx ends.
func (s *Slots) Acquire(ctx context.Context, account string) (release func(), err error) {
	releaseOwn, err := s.own.Acquire(ctx, account)
	if err != nil {
		return nil, err
	}
	if err := s.common.Acquire(ctx, 1); err != nil {
		releaseOwn()
		return nil, err
	}
	return func() {
		s.common.Release(1)
		releaseOwn()
	}, nil
}
