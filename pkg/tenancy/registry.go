package tenancy

import "sync"

// Registry finds a subscriber's per-tenant value by the namespace's name. A value is invisible from the
// moment that its tenant ends, and is then dropped. The zero Registry is empty.
type Registry[T any] struct {
	entries sync.Map
}

type registryEntry[T any] struct {
	tenant *Tenant
	value  T
}

// Put keeps value for as long as the handle lives.
func (r *Registry[T]) Put(t *Tenant, value T) {
	entry := &registryEntry[T]{tenant: t, value: value}
	r.entries.Store(t.Name(), entry)
	t.Defer(func() { r.entries.CompareAndDelete(t.Name(), entry) })
}

// Get returns the value of the live tenant with that name.
func (r *Registry[T]) Get(namespace string) (value T, ok bool) {
	stored, _ := r.entries.Load(namespace)
	return live[T](stored)
}

// All iterates over the values of the live tenants.
func (r *Registry[T]) All(yield func(T) bool) {
	r.entries.Range(func(_, stored any) bool {
		value, ok := live[T](stored)
		return !ok || yield(value)
	})
}

func live[T any](stored any) (value T, ok bool) {
	entry, ok := stored.(*registryEntry[T])
	if !ok || entry.tenant.ctx.Err() != nil {
		return value, false
	}
	return entry.value, true
}
