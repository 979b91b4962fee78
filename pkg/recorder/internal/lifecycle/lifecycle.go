// Package lifecycle notes in the records what each tenant's Namespace says: its state, owner, plan and quota.
package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgxpool"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/database"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// follower knows the namespaces that are or have been tenants.
type follower struct {
	config tenancy.Config
	writer *records.Writer

	mu sync.Mutex
	// known holds each one's last status, without a time.
	known map[types.UID]records.TenantStatus
}

// Follow runs until ctx ends. It watches all namespaces, since one that has lost its label looks like any other, and its
// deletion is still a part of its tenant's life.
func Follow(ctx context.Context, kube kubernetes.Interface, config tenancy.Config, pool *pgxpool.Pool, writer *records.Writer, log logr.Logger) {
	f := &follower{config: config, writer: writer, known: map[types.UID]records.TenantStatus{}}
	kind := informer.Namespaces(kube.CoreV1().Namespaces())
	kind.Trim = trim
	namespaces := informer.New(kind, informer.Options[*corev1.Namespace]{Log: log, Handle: func(before, after *corev1.Namespace) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.observeLocked(cmp.Or(after, before), after == nil)
	}})
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { namespaces.Run(ctx) })
	if namespaces.WaitForSync(ctx) != nil {
		return
	}
	// The migration says why the database cannot be read.
	for range database.Retries.Attempts(ctx) {
		if stored, err := query.ForOperator(pool).Tenants(ctx, records.Active, records.Suspended); err == nil {
			f.catchUp(stored, func(name string) *corev1.Namespace { return namespaces.Get("", name) })
			return
		}
	}
}

// catchUp finds the tenants that were suspended or deleted before this leader began.
func (f *follower) catchUp(stored []query.KnownTenant, find func(name string) *corev1.Namespace) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, tenant := range stored {
		if _, known := f.known[tenant.TenantUID]; known {
			continue
		}
		f.known[tenant.TenantUID] = records.TenantStatus{}
		if namespace := find(tenant.Namespace); namespace != nil && namespace.UID == tenant.TenantUID {
			f.observeLocked(namespace, false)
		} else {
			f.observeLocked(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tenant.Namespace, UID: tenant.TenantUID}}, true)
		}
	}
}

func (f *follower) observeLocked(namespace *corev1.Namespace, isGone bool) {
	last, known := f.known[namespace.UID]
	status := records.TenantStatus{
		State: records.Suspended, Owner: namespace.Annotations[annotation.Owner],
		Plan: cmp.Or(namespace.Annotations[annotation.Profile], profile.DefaultName), Quota: namespace.Annotations[annotation.Quota],
	}
	switch {
	case isGone || namespace.DeletionTimestamp != nil:
		status.State = records.Deleted
	case f.config.Wants(namespace):
		status.State = records.Active
	}
	isTenant := known || status.State == records.Active
	if isTenant {
		f.known[namespace.UID] = status
	}
	if isGone {
		delete(f.known, namespace.UID)
	}
	if isTenant && status != last {
		status.Time = time.Now()
		f.writer.Status(records.Tenant{UID: namespace.UID, Namespace: namespace.Name}, status)
	}
}

func trim(namespace *corev1.Namespace) {
	maps.DeleteFunc(namespace.Annotations, func(key, _ string) bool {
		return key != annotation.Owner && key != annotation.Profile && key != annotation.Quota
	})
	namespace.Status.Conditions = nil
}
