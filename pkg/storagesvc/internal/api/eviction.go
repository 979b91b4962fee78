package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/usage"
)

// findRoom checks an upload against the tenant's share, in which the archives that are set aside count too. It returns
// those of them that must be evicted for the upload to fit. They are never another tenant's, and nothing is deleted
// yet.
func (q *quota) findRoom(ctx context.Context, tenant *Tenant, size int64) ([]store.Archive, error) {
	// The store is counted anew each time. A running total would be wrong after a restart or another replica's upload.
	archives, err := q.store.ListOf(ctx, tenant.Name())
	if err != nil {
		return nil, err
	}
	archives = slices.DeleteFunc(archives, func(archive store.Archive) bool { return !q.trash.Manages(archive) })
	space, err := q.store.Space()
	if err != nil {
		return nil, err
	}
	profile := q.profiles.Of(tenant.Tenant)
	limit := profile.Storage
	allowed := share{limit: limit.Value(), static: tenant.Static(), space: q.staging.withoutUploads(space)}
	held := totalOf(archives...)
	refused := allowed.check(held, total{}, size)
	switch {
	case refused == nil:
		return nil, nil
	case profile.Unknown:
		// The limit may not be the tenant's own, so nothing is deleted for it.
		return nil, refuse(http.StatusRequestEntityTooLarge, "the namespace's profile is unknown, and meanwhile %s", refused)
	}

	unused, err := q.trash.Unused(ctx, tenant.Name(), archives)
	if err != nil {
		q.log.Error(err, "cannot make room for an upload", "namespace", tenant.Name())
		return nil, unusedNotKnown()
	}
	if err := allowed.check(held, totalOf(unused...), size); err != nil {
		return nil, err
	}
	namespace := currentNamespace(ctx, q.namespaces, tenant.Name())
	if namespace == nil {
		return nil, unusedNotKnown()
	}

	var evictions []store.Archive
	var freed total
	for _, archive := range unused {
		if !q.mayEvict(namespace, archive, statusOf(refused) == http.StatusInsufficientStorage) {
			continue
		}
		evictions = append(evictions, archive)
		freed.add(archive)
		refused = allowed.check(held, freed, size)
		if refused == nil {
			return evictions, nil
		}
	}
	return nil, refuse(statusOf(refused), "%s; its unused archives give way within a day", refused)
}

// mayEvict reports whether an archive that is set aside may be deleted for an upload of the namespace.
//
// One that the namespace stored itself gives way at once to the namespace's own limit. On a full volume, which may
// be the work of others, it is kept for the minimum retention.
//
// Any other may belong to a restore whose Packages are not back yet. It may have been set aside long before the
// namespace was made again, so the namespace too must be as old as the minimum retention.
func (q *quota) mayEvict(namespace *corev1.Namespace, archive store.Archive, volumeFull bool) bool {
	since, _ := archive.SetAside(q.trash.Install)
	retained := time.Since(since) >= usage.MinRetention
	if archive.Has(store.OwnedBy(namespace.Name, namespace.UID)) {
		return retained || !volumeFull
	}
	return retained && time.Since(namespace.CreationTimestamp.Time) >= usage.MinRetention
}

// evict deletes the archives that findRoom chose. It fails if one was brought back, or a Package has named it, while
// the upload was stored.
func (q *quota) evict(ctx context.Context, namespace string, evictions []store.Archive) error {
	unused, err := q.trash.Unused(ctx, namespace, evictions)
	if err != nil {
		q.log.Error(err, "cannot make room for an upload", "namespace", namespace)
	}
	if len(unused) < len(evictions) {
		return unusedNotKnown()
	}
	for _, archive := range evictions {
		deleted, err := q.trash.Delete(ctx, archive, "its namespace needs the room")
		if err != nil {
			return err
		}
		if !deleted {
			return unusedNotKnown()
		}
	}
	return nil
}

func unusedNotKnown() error {
	return refuse(http.StatusServiceUnavailable, "the namespace's archives are at their limit, and it is not known yet which are unused")
}

func statusOf(err error) int {
	if answer, ok := errors.AsType[*refusal](err); ok {
		return answer.status
	}
	return http.StatusInternalServerError
}
