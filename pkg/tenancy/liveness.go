package tenancy

// heartbeatName stands in the queue like a namespace, and can be none.
const heartbeatName = "(heartbeat)"

// Alive returns an error if the manager is deadlocked: its loop has stopped, a subscriber's call or goroutine goes
// on long after its context has ended, or an informer's handler does not return. Waiting for the API server, a slot or
// a slow tenant is none of these.
//
// Call it every few seconds, as a liveness probe does; it never waits.
func (m *Manager) Alive() error {
	select {
	case <-m.Known():
		done := m.watchdog.Begin("the namespace manager's loop")
		if m.heartbeat.CompareAndSwap(nil, &done) {
			m.queue.Add(heartbeatName)
		} else {
			// The last one is still on its way.
			done()
		}
	default:
	}
	return m.watchdog.Check()
}

// answerHeartbeat shows that the loop hands out work, and that the manager's lock can be had.
func (m *Manager) answerHeartbeat() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if done := m.heartbeat.Swap(nil); done != nil {
		(*done)()
	}
}

// underWatchdog has the watchdog notice a handler that waits. It returns nil for nil.
func underWatchdog[T Object](t *Tenant, resource string, handle Handler[T]) Handler[T] {
	if handle == nil {
		return nil
	}
	name := "the handler of " + resource + " in " + t.Name()
	return func(before, after T) {
		defer t.manager.watchdog.Begin(name)()
		handle(before, after)
	}
}
