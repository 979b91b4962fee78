package coldstart

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Wakeups tells those who wait for a function that something has changed for it, and leaves the tenant's other waiters
// asleep. Its methods never wait and call nothing, so they may be called with any lock held. The zero value is ready.
type Wakeups struct {
	mu         sync.Mutex
	byFunction map[types.UID]map[chan struct{}]bool
}

// subscribe returns a channel that holds one signal if the function has been woken since it was last received from.
func (w *Wakeups) subscribe(function types.UID) (changed <-chan struct{}, unsubscribe func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byFunction == nil {
		w.byFunction = map[types.UID]map[chan struct{}]bool{}
	}
	if w.byFunction[function] == nil {
		w.byFunction[function] = map[chan struct{}]bool{}
	}
	signal := make(chan struct{}, 1)
	w.byFunction[function][signal] = true
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byFunction[function], signal)
		if len(w.byFunction[function]) == 0 {
			delete(w.byFunction, function)
		}
	}
}

// Wake signals the function's subscribers.
func (w *Wakeups) Wake(function types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wakeLocked(function)
}

// WakeAll signals the subscribers of all functions.
func (w *Wakeups) WakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for function := range w.byFunction {
		w.wakeLocked(function)
	}
}

func (w *Wakeups) wakeLocked(function types.UID) {
	for signal := range w.byFunction[function] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
