package api

import (
	"context"
	"net/http"
	"sync"

	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/usage"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// maxCommits bounds the uploads that have arrived whole and are not stored yet. Before that, nobody knows
// whose an upload is, and a bound by the namespace that it names would let one tenant lock another out.
const maxCommits = 32

// maxAcceptedDownloads is how many of a tenant's downloads at once are safe from being closed in a flood.
const maxAcceptedDownloads = 64

// Tenant is the API's state for one tenant.
type Tenant struct {
	*tenancy.Tenant
	// commits has a token for each upload that waits to be stored, and counting for the one that is being stored.
	commits, counting chan struct{}
	// accepted has a token for each download that is safe from a flood.
	accepted chan struct{}
	// literalReads has a token for each literal that is being served, and apiRate paces the reads of their Packages.
	literalReads chan struct{}
	apiRate      process.RateLimiter
	// restoreHint logs, once, that the tenant asks for a predecessor's archives.
	restoreHint sync.Once
	// shareHint logs, once, that it asks for unscoped archives that have no owner.
	shareHint sync.Once
}

// NewTenant returns a tenant with no upload under way.
func NewTenant(handle *tenancy.Tenant, apiRate process.RateLimiter) *Tenant {
	return &Tenant{
		Tenant: handle, commits: make(chan struct{}, maxCommits), counting: make(chan struct{}, 1),
		accepted: make(chan struct{}, maxAcceptedDownloads), literalReads: make(chan struct{}, maxLiteralReads), apiRate: apiRate,
	}
}

// quota keeps each tenant's archives within its [share].
type quota struct {
	store   store.Store
	trash   usage.Trash
	tenants *tenancy.Registry[*Tenant]
	// tenantsKnown is closed once tenants is complete.
	tenantsKnown <-chan struct{}
	profiles     *profile.Store
	namespaces   usage.Namespaces
	staging      *stagingLimiter
	log          logr.Logger
}

// withRoom calls save if the namespace has room for one more archive, and lets no other upload take that room
// meanwhile. If save stores the archive, it must evict those that it is given. Uploads that are unscoped, or for no
// tenant, are the operator's and have no limit.
func (q *quota) withRoom(ctx context.Context, namespace string, size int64, save func(evictions []store.Archive) error) error {
	if namespace == "" {
		return save(nil)
	}
	select {
	case <-q.tenantsKnown:
	case <-ctx.Done():
		return ctx.Err()
	}
	tenant, served := q.tenants.Get(namespace)
	if !served {
		return save(nil)
	}
	select {
	case tenant.commits <- struct{}{}:
		defer func() { <-tenant.commits }()
	default:
		return refuse(http.StatusTooManyRequests, "a namespace may have %d uploads waiting to be stored", maxCommits)
	}
	select {
	case tenant.counting <- struct{}{}:
		defer func() { <-tenant.counting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	evictions, err := q.findRoom(ctx, tenant, size)
	if err != nil {
		return err
	}
	return save(evictions)
}
