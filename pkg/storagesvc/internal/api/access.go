package api

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/usage"
)

const namespaceTimeout = 3 * time.Second

// mayReach reports whether the archive opens for the caller.
func (s *server) mayReach(ctx context.Context, who caller, archive store.Archive) (bool, error) {
	scope := archive.Namespace()
	switch {
	case who.namespace == "":
		return true, nil
	case scope == "":
		s.metrics.unscopedReads.Inc()
	case scope != who.namespace:
		return false, nil
	}
	tenant, served := s.Tenants.Get(who.namespace)
	if who.tenant == nil {
		// The caller holds the master key. But it may be the console, which fetches what a tenant's Package names.
		if !served || scope == "" && (tenant.Static() || s.Owners.IsUnclaimed(archive)) || usage.Owns(tenant.Namespace(), archive) {
			return true, nil
		}
		current := s.currentNamespace(ctx, who.namespace)
		if current != nil && current.UID != tenant.UID() {
			return usage.Owns(current, archive), nil
		}
		return s.Owners.MayOpen(ctx, tenant.Namespace(), archive)
	}

	allowed, err := s.Owners.MayOpen(ctx, who.tenant.Namespace(), archive)
	if served && !allowed && err == nil {
		s.logHint(tenant, archive)
	}
	return allowed, err
}

// logHint tells the operator which annotation would open an archive that the tenant was refused.
func (s *server) logHint(tenant *Tenant, archive store.Archive) {
	switch {
	case archive.Namespace() != "", archive.HasOwnerNamed(tenant.Name()):
		tenant.restoreHint.Do(func() {
			s.Log.Info("refused an archive of an earlier namespace of the same name; if this one was restored from a backup, annotate it",
				"namespace", tenant.Name(), "annotation", annotation.RestoreArchives+"="+string(tenant.UID()))
		})
	case !archive.HasOwner() && !s.Owners.IsUnclaimed(archive):
		tenant.shareHint.Do(func() {
			s.Log.Info("refused an unscoped archive that has no owner; if it is this namespace's, annotate the namespace",
				"namespace", tenant.Name(), "annotation", annotation.SharedArchives+"="+archive.Name())
		})
	}
}

// marksFor returns the marks of an archive that the caller stores. If the namespace cannot be read, the archive
// has no owner yet, and belongs to the namespace in whose lifetime it was stored.
func (s *server) marksFor(ctx context.Context, who caller) []store.Mark {
	marks := []store.Mark{store.UsedBy(s.Trash.Install)}
	switch {
	case who.tenant != nil:
		marks = append(marks, store.OwnedBy(who.namespace, who.tenant.UID()))
	case who.namespace == "":
		marks = append(marks, store.UploadedTo(s.Trash.Install))
	default:
		if current := s.currentNamespace(ctx, who.namespace); current != nil {
			marks = append(marks, store.OwnedBy(current.Name, current.UID))
		}
	}
	return marks
}

// currentNamespace asks the API server, since the tenant of that name may be the predecessor of a namespace that
// was just made again. It returns nil if there is none, or no answer.
func (s *server) currentNamespace(ctx context.Context, name string) *corev1.Namespace {
	ctx, cancel := context.WithTimeout(ctx, namespaceTimeout)
	defer cancel()
	namespace, err := s.Namespaces.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return namespace
}
