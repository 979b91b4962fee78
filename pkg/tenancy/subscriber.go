package tenancy

import "context"

// NamespaceSubscriber is one part of every tenant. The calls for one namespace never overlap; calls for
// different namespaces, and to different subscribers, run in parallel. Each call's context has a deadline
// and ends with the call, so longer work belongs in [Tenant.Go].
type NamespaceSubscriber interface {
	// Name identifies the part in records, logs and conditions.
	Name() string

	// OnNamespaceAdd starts serving the tenant. After an error the handle is stopped, with all that was
	// started on it, and the call is repeated with a fresh one.
	OnNamespaceAdd(ctx context.Context, tenant *Tenant) error

	// OnNamespaceResync checks and repairs a tenant that was added. After an error the handle lives on,
	// so the tenant is still served from its caches, and this call is repeated.
	OnNamespaceResync(ctx context.Context, tenant *Tenant) error

	// OnNamespaceRemove deletes what the part made in the cluster. By then the handles of all parts have
	// stopped. It is also called for a tenant that this process never added, and never under [TrackOnly].
	OnNamespaceRemove(ctx context.Context, tenant *Tenant) error
}

// Subscriber is a [NamespaceSubscriber] made of functions. A nil function succeeds.
type Subscriber struct {
	Part                string
	Add, Resync, Remove func(context.Context, *Tenant) error
}

// Name implements [NamespaceSubscriber].
func (s Subscriber) Name() string { return s.Part }

// OnNamespaceAdd implements [NamespaceSubscriber].
func (s Subscriber) OnNamespaceAdd(ctx context.Context, t *Tenant) error {
	return callIfSet(ctx, s.Add, t)
}

// OnNamespaceResync implements [NamespaceSubscriber].
func (s Subscriber) OnNamespaceResync(ctx context.Context, t *Tenant) error {
	return callIfSet(ctx, s.Resync, t)
}

// OnNamespaceRemove implements [NamespaceSubscriber].
func (s Subscriber) OnNamespaceRemove(ctx context.Context, t *Tenant) error {
	return callIfSet(ctx, s.Remove, t)
}

func callIfSet(ctx context.Context, call func(context.Context, *Tenant) error, t *Tenant) error {
	if call == nil {
		return nil
	}
	return call(ctx, t)
}
