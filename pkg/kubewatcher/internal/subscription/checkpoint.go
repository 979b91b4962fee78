package subscription

import (
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
)

func (w *watcher) restored() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.histories != nil
}

// restore takes the histories from the checkpoint. It ignores all but the first reading, since after that this replica
// knows best what the functions have been sent.
func (w *watcher) restore(stored record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.histories != nil {
		return
	}
	w.histories = map[types.UID]*history{}
	// Triggers past the limit get no history. Only the queue's worker may touch w.inForce, so this has its own.
	triggers := w.triggers.List()
	inForce := objectlimit.New(int(w.wantedLimit.Load()), 0)
	for _, trigger := range triggers {
		if trigger.DeletionTimestamp == nil {
			inForce.Set(trigger.Name, trigger.CreationTimestamp.Time, 0)
		}
	}
	for _, trigger := range triggers {
		if !inForce.Has(trigger.Name) {
			continue
		}
		if h := stored.unpack(trigger.UID); h != nil {
			w.histories[trigger.UID] = h
		}
	}
	w.queueAll()
}

// historyOf returns the trigger's history, which is a new one if it had none for that kind.
func (w *watcher) historyOf(uid types.UID, kind string) *history {
	w.mu.Lock()
	defer w.mu.Unlock()
	if h := w.histories[uid]; h == nil || h.kind != kind {
		w.histories[uid] = &history{kind: kind, sent: map[string]version{}}
	}
	return w.histories[uid]
}

// snapshot returns the checkpoint to write. It also drops the histories of triggers that are gone.
func (w *watcher) snapshot() record {
	w.mu.Lock()
	defer w.mu.Unlock()
	exists := map[types.UID]bool{}
	for _, trigger := range w.triggers.List() {
		exists[trigger.UID] = true
	}
	maps.DeleteFunc(w.histories, func(uid types.UID, _ *history) bool { return !exists[uid] })
	return pack(w.histories)
}
