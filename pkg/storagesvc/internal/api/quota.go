package api

import (
	"context"
	"net/http"
	"slices"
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
}

// NewTenant returns a tenant with no upload under way.
func NewTenant(handle *tenancy.Tenant) *Tenant {
	return &Tenant{
		Tenant: handle, commits: make(chan struct{}, commitsPerTenant), counting: make(chan struct{}, 1),
		admitted: make(chan struct{}, admittedPerTenant),
	}
}

// withRoom calls then if the namespace has room for one more archive, and lets no other upload take that room
// meanwhile. Uploads that are unscoped, or for no tenant, are the operator's and have no limit.
func (s *server) withRoom(ctx context.Context, namespace string, size int64, then func() error) error {
	if namespace == "" {
		return then()
	}
	select {
	case <-s.TenantsKnown:
	case <-ctx.Done():
		return ctx.Err()
	}
	tenant, served := s.Tenants.Get(namespace)
	if !served {
		return then()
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
	if err := s.makeRoom(ctx, tenant, size); err != nil {
		return err
	}
	return then()
}

// makeRoom holds an upload against the tenant's share, in which the archives that are set aside count too. It
// deletes the oldest of those if that lets the upload fit, and never another tenant's.
func (s *server) makeRoom(ctx context.Context, tenant *Tenant, size int64) error {
	// The store itself is asked, so that neither a restart nor another replica leaves a count behind.
	archives, err := s.Store.ListOf(ctx, tenant.Name())
	if err != nil {
		return err
	}
	archives = slices.DeleteFunc(archives, func(archive store.Archive) bool { return !s.Trash.Manages(archive) })
	space, err := s.Store.Space()
	if err != nil {
		return err
	}
	profile := s.Profiles.Of(tenant.Tenant)
	limit := profile.Storage
	allowed := share{limit: limit.Value(), static: tenant.Static(), space: s.staging.withoutUploads(space)}
	held := holdingOf(archives...)
	switch refused := allowed.check(held, holding{}, size); {
	case refused == nil:
		return nil
	case profile.Unknown:
		// The limit may not be the tenant's own, so nothing is deleted for it.
		return refuse(http.StatusRequestEntityTooLarge, "the namespace's profile is unknown, and meanwhile %s", refused)
	}

	unused, err := s.Trash.Unused(ctx, tenant.Name(), archives)
	if err != nil {
		s.Log.Error(err, "cannot make room for an upload", "namespace", tenant.Name())
		return refuse(http.StatusServiceUnavailable, "the namespace's archives are at their limit, and it is not known yet which are unused")
	}
	if err := allowed.check(held, holdingOf(unused...), size); err != nil {
		return err
	}
	var freed holding
	for _, archive := range unused {
		if allowed.check(held, freed, size) == nil {
			break
		}
		deleted, err := s.Trash.Delete(ctx, archive, "its namespace needs the room")
		if err != nil {
			return err
		}
		if deleted {
			freed.add(archive)
		}
	}
	return allowed.check(held, freed, size)
}
