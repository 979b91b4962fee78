package provision

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// recountLine limits a kind that does not exist.
	recountLine     = "count/recounts.fission.io"
	minRecountDelay = 2 * time.Second
	// quotaResyncPeriod is how often the quota controller counts every quota again by itself, by default.
	quotaResyncPeriod = 5 * time.Minute
)

// recounter gets Fission's objects counted for a tenant that was made just after Fission was installed.
//
// The quota controller looks for new CRDs every 30 s. It leaves the kinds that it does not know out of a quota's
// status, and the API server then admits no object of those kinds. Finding a CRD does not bring the controller back to
// that quota: only its next full resync does, or a change of spec.hard. So the recounter adds a line there and takes
// it away again, until the status is complete. The real limits hold throughout.
type recounter struct {
	handle *tenancy.Tenant
	quotas *managedKind[*corev1.ResourceQuota, quotaSpec]
	queue  *reconcile.Queue
}

func newRecounter(handle *tenancy.Tenant, kinds *profileKinds) *recounter {
	r := &recounter{handle: handle, quotas: &kinds.quotas}
	r.queue = reconcile.NewQueue(handle, r.quotas.name, 1, r.recount)
	r.queue.Start()
	return r
}

// check plans a recount if the cached quota needs one. It makes no request.
func (r *recounter) check() {
	if delay := r.delay(); delay > 0 {
		r.queue.AddAfter(quotaName, delay)
	}
}

// delay returns how long to wait before the next recount, or 0 if none is needed. It grows with the quota's age, since
// the CRD may be missing altogether.
func (r *recounter) delay() time.Duration {
	quota := r.quotas.informer.Get(r.handle.Name(), quotaName)
	if !isEnforced(quota) || profile.HasCountedFissionKinds(quota) {
		return 0
	}
	age := time.Since(quota.CreationTimestamp.Time)
	if age > quotaResyncPeriod {
		return 0
	}
	return max(minRecountDelay, age/10)
}

func (r *recounter) recount(ctx context.Context, name string) (again time.Duration, err error) {
	again = r.delay()
	if again == 0 {
		return 0, nil
	}
	// If the second patch is lost, provisioning takes the line for drift and removes it.
	for _, limit := range []string{`"0"`, "null"} {
		patch := fmt.Appendf(nil, `{"spec": {"hard": {%q: %s}}}`, recountLine, limit)
		_, err := r.quotas.client(r.handle.Name()).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		if err != nil {
			return 0, err
		}
	}
	return again, nil
}
