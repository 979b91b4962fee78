package api

import (
	"context"
	"net/http"
	"sync"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// commitsPerTenant bounds the uploads that have arrived whole and are not stored yet. Before that, nobody knows
// whose an upload is, and a bound by the namespace that it claims would let one tenant lock another out.
const commitsPerTenant = 32

// admittedPerTenant is how many of a tenant's downloads at once are safe from being closed in a flood.
const admittedPerTenant = 64

// Tenant is what the API keeps of one.
type Tenant struct {
	*tenancy.Tenant
	// commits has a token for each upload being stored, and counting one for the upload that is held against the limit.
	commits, counting chan struct{}
	// admitted has a token for each of those downloads.
	admitted chan struct{}
	// restoreHint logs, once, that the tenant asks for a predecessor's archives.
	restoreHint sync.Once
	// shareHint logs, once, that it asks for unscoped archives that have no owner.
	shareHint sync.Once
}

// NewTenant returns a tenant with no upload under way.
func NewTenant(handle *tenancy.Tenant) *Tenant {
	return &Tenant{
		Tenant: handle, commits: make(chan struct{}, commitsPerTenant), counting: make(chan struct{}, 1),
		admitted: make(chan struct{}, admittedPerTenant),
	}
}

// withRoom calls then if the namespace has room for one more archive, and lets no other upload take that room
// meanwhile. If then stores the archive, it must evict those that it is given. Uploads that are unscoped, or for no
// tenant, are the operator's and have no limit.
func (s *server) withRoom(ctx context.Context, namespace string, size int64, then func(evictions []store.Archive) error) error {
	if namespace == "" {
		return then(nil)
	}
	select {
	case <-s.TenantsKnown:
	case <-ctx.Done():
		return ctx.Err()
	}
	tenant, served := s.Tenants.Get(namespace)
	if !served {
		return then(nil)
	}
	select {
	case tenant.commits <- struct{}{}:
		defer func() { <-tenant.commits }()
	default:
		return refuse(http.StatusTooManyRequests, "a namespace may have %d uploads waiting to be stored", commitsPerTenant)
	}
	select {
	case tenant.counting <- struct{}{}:
		defer func() { <-tenant.counting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	evictions, err := s.findRoom(ctx, tenant, size)
	if err != nil {
		return err
	}
	return then(evictions)
}
