package keys

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
)

// ReplacedKeyLifetime is how long a master key still works after another has taken its place. Pods hold keys that were
// derived from it until they are replaced, and other replicas may hear of the change later than this one.
const ReplacedKeyLifetime = 10 * time.Minute

// Source gives keys that may change while the process runs. A [Pair] is one that never does.
type Source interface {
	// Now returns the keys to sign with and to accept. Call it anew for each request.
	Now() Pair
}

// Now implements [Source].
func (p Pair) Now() Pair { return p }

// ForService is [Pair.Service] for a source.
func ForService(master Source, service hmac.Service) Source { return serviceKeys{master, service} }

type serviceKeys struct {
	master  Source
	service hmac.Service
}

func (s serviceKeys) Now() Pair { return s.master.Now().Service(s.service) }

// Ring holds a process's master key, which can change while it runs.
type Ring struct {
	state atomic.Pointer[ringState]
}

type ringState struct {
	configured Pair
	// replaced was the current key before this one, and works until expires.
	replaced []byte
	expires  time.Time
}

// NewRing returns a ring that holds the pair.
func NewRing(configured Pair) *Ring {
	r := &Ring{}
	r.state.Store(&ringState{configured: configured})
	return r
}

// Set puts the pair in force, and reports whether it differs from the last. Calls must not overlap.
func (r *Ring) Set(configured Pair) (changed bool) {
	before := r.state.Load()
	after := *before
	after.configured = configured
	switch {
	case !bytes.Equal(configured.Current, before.configured.Current):
		after.replaced = before.configured.Current
		after.expires = time.Now().Add(ReplacedKeyLifetime)
	case bytes.Equal(configured.Old, before.configured.Old):
		return false
	case bytes.Equal(after.replaced, before.configured.Old):
		// The operator has named the replaced key as the old one, and now withdraws it.
		after.replaced = nil
	}
	r.state.Store(&after)
	return true
}

// Configured is the pair as the operator set it. Tenants' keys are derived from this one, which does not change with time.
func (r *Ring) Configured() Pair { return r.state.Load().configured }

// Now implements [Source]. For a while after a change, the old key is the one that was replaced.
func (r *Ring) Now() Pair {
	state := r.state.Load()
	if state.replaced != nil && time.Now().Before(state.expires) {
		return Pair{Current: state.configured.Current, Old: state.replaced}
	}
	return state.configured
}
