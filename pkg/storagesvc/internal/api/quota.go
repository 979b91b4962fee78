package api

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// commitsPerTenant bounds the uploads that have arrived whole and are not stored yet. Before that, nobody knows
// whose an upload is, and a bound by the namespace that it claims would let one tenant lock another out.
const commitsPerTenant = 32

// Tenant is what the API keeps of one.
type Tenant struct {
	*tenancy.Tenant
	// commits has a token for each upload being stored, and counting one for the upload that is held against the limit.
	commits, counting chan struct{}
}

// NewTenant returns a tenant with no upload under way.
func NewTenant(handle *tenancy.Tenant) *Tenant {
	return &Tenant{Tenant: handle, commits: make(chan struct{}, commitsPerTenant), counting: make(chan struct{}, 1)}
}

// limitOf is 0 for a namespace that has none, or is no tenant.
func (s *server) limitOf(namespace string) int64 {
	tenant, served := s.Tenants.Get(namespace)
	if !served {
		return 0
	}
	limit := s.Profiles.Of(tenant.Tenant).Storage
	return limit.Value()
}

// overLimit is no 429: waiting does not help, and a build that gets one tries again for minutes.
func overLimit(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the namespace's archives would exceed the limit of %s (the profile's storage)",
		resource.NewQuantity(limit, resource.BinarySI))
}

// commit stores an upload whose signature holds, if the namespace has room for it.
func (s *server) commit(ctx context.Context, staged store.Upload, namespace string, size int64) (store.Archive, error) {
	if namespace == "" {
		return staged.Commit(ctx, namespace)
	}
	select {
	case <-s.TenantsKnown:
	case <-ctx.Done():
		return store.Archive{}, ctx.Err()
	}
	tenant, served := s.Tenants.Get(namespace)
	if !served {
		return staged.Commit(ctx, namespace)
	}
	select {
	case tenant.commits <- struct{}{}:
		defer func() { <-tenant.commits }()
	default:
		return store.Archive{}, refuse(http.StatusTooManyRequests, "a namespace may have %d uploads waiting to be stored", commitsPerTenant)
	}
	limit := s.limitOf(namespace)
	if limit == 0 {
		return staged.Commit(ctx, namespace)
	}

	select {
	case tenant.counting <- struct{}{}:
		defer func() { <-tenant.counting }()
	case <-ctx.Done():
		return store.Archive{}, ctx.Err()
	}
	// The store itself is asked, so that neither a restart nor another replica leaves a count behind.
	stored, err := s.Store.BytesOf(ctx, namespace)
	if err != nil {
		return store.Archive{}, err
	}
	if stored+size > limit {
		return store.Archive{}, overLimit(limit)
	}
	return staged.Commit(ctx, namespace)
}
