package directory

import "sync"

// waiters are the calls of [Directory.Await] under way, by namespace. That need not be a tenant yet.
type waiters struct {
	// mu is taken after any other lock.
	mu          sync.Mutex
	byNamespace map[string]map[chan struct{}]struct{}
}

// add returns a channel that gets a value after each change in the namespace, or one for several, until remove is called.
func (w *waiters) add(namespace string) (changed <-chan struct{}, remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byNamespace == nil {
		w.byNamespace = map[string]map[chan struct{}]struct{}{}
	}
	if w.byNamespace[namespace] == nil {
		w.byNamespace[namespace] = map[chan struct{}]struct{}{}
	}
	signal := make(chan struct{}, 1)
	w.byNamespace[namespace][signal] = struct{}{}
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byNamespace[namespace], signal)
		if len(w.byNamespace[namespace]) == 0 {
			delete(w.byNamespace, namespace)
		}
	}
}

// wake never waits.
func (w *waiters) wake(namespace string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.byNamespace[namespace] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
