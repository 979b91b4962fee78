package api

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/store"
	"github.com/fission-mt/fission-mt/pkg/storagesvc/internal/usage"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const namespaceTimeout = 3 * time.Second

// access decides which archives open for a caller, and who owns those that it stores.
type access struct {
	install       types.UID
	tenants       *tenancy.Registry[*Tenant]
	namespaces    usage.Namespaces
	owners        *usage.Owners
	unscopedReads prometheus.Counter
	log           logr.Logger
}

// mayOpen reports whether the archive opens for the caller.
func (a *access) mayOpen(ctx context.Context, who caller, archive store.Archive) (bool, error) {
	scope := archive.Namespace()
	switch {
	case who.namespace == "":
		return true, nil
	case scope == "":
		a.unscopedReads.Inc()
	case scope != who.namespace:
		return false, nil
	}
	tenant, served := a.tenants.Get(who.namespace)
	if who.tenant == nil {
		// The caller derived its key from the master key, and so is the operator's. But it may be the console, which
		// fetches whatever a tenant's Package names, so in a tenant it gets little more than the tenant itself.
		if !served || scope == "" && (tenant.Static() || a.owners.AwaitsOwner(archive)) || usage.Owns(tenant.Namespace(), archive) {
			return true, nil
		}
		current := currentNamespace(ctx, a.namespaces, who.namespace)
		if current != nil && current.UID != tenant.UID() {
			return usage.Owns(current, archive), nil
		}
		return a.owners.MayOpen(ctx, tenant.Namespace(), archive)
	}

	allowed, err := a.owners.MayOpen(ctx, who.tenant.Namespace(), archive)
	if served && !allowed && err == nil {
		a.logHint(tenant, archive)
	}
	return allowed, err
}

// logHint tells the operator which annotation would open an archive that the tenant was refused.
func (a *access) logHint(tenant *Tenant, archive store.Archive) {
	switch {
	case archive.Namespace() != "", archive.HasOwnerNamed(tenant.Name()):
		tenant.restoreHint.Do(func() {
			a.log.Info("refused an archive of an earlier namespace of the same name; if this one was restored from a backup, annotate it",
				"namespace", tenant.Name(), "annotation", annotation.RestoreArchives+"="+string(tenant.UID()))
		})
	case !archive.HasOwner() && !a.owners.AwaitsOwner(archive):
		tenant.shareHint.Do(func() {
			a.log.Info("refused an unscoped archive that has no owner; if it is this namespace's, annotate the namespace",
				"namespace", tenant.Name(), "annotation", annotation.SharedArchives+"="+archive.Name())
		})
	}
}

// marksFor returns the marks of an archive that the caller stores. If the namespace cannot be read, the archive
// has no owner yet, and belongs to the namespace in whose lifetime it was stored.
func (a *access) marksFor(ctx context.Context, who caller) []store.Mark {
	marks := []store.Mark{store.UsedBy(a.install)}
	switch {
	case who.tenant != nil:
		marks = append(marks, store.OwnedBy(who.namespace, who.tenant.UID()))
	case who.namespace == "":
		marks = append(marks, store.UploadedTo(a.install))
	default:
		if current := currentNamespace(ctx, a.namespaces, who.namespace); current != nil {
			marks = append(marks, store.OwnedBy(current.Name, current.UID))
		}
	}
	return marks
}

// currentNamespace reads the namespace from the API server, since the tenant of that name may be the predecessor of a
// namespace that was just made again. It returns nil if there is no such namespace, or no answer.
func currentNamespace(ctx context.Context, namespaces usage.Namespaces, name string) *corev1.Namespace {
	ctx, cancel := context.WithTimeout(ctx, namespaceTimeout)
	defer cancel()
	namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return namespace
}
