// Package tenancy decides which namespaces are tenants and drives one process's subscribers through each
// tenant's life. It knows nothing of pods or routes.
//
// A [Manager] watches the namespaces that carry [ManagedLabel], and the static ones. For each it calls every
// [NamespaceSubscriber] with a [Tenant]: a handle whose context, goroutines and informers (see [Watch]) end
// when the namespace stops being a tenant. Failed subscribers are retried, healthy ones are checked, and
// [Manager.PublishStatus] reports the outcome in the Namespace's conditions.
//
// To follow a label through the code, read source.go (which namespaces are wanted), step.go (one namespace's
// reconcile), scheduler.go (when that may run), serve.go or remove.go, and publisher.go.
//
// # Locks
//
// A shared informer's lock is taken before a [Tenant]'s. Every other lock is held alone, and none is held during a
// call of a subscriber or of the API server.
package tenancy
