package functions

import (
	"context"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

const (
	functionCount corev1.ResourceName = "count/functions.fission.io"
	packageCount  corev1.ResourceName = "count/packages.fission.io"
	routeCount    corev1.ResourceName = "count/httptriggers.fission.io"
	scheduleCount corev1.ResourceName = "count/timetriggers.fission.io"

	// quotaLag is how long the quota controller gets to notice a deletion.
	quotaLag  = 8 * time.Second
	quotaPoll = 100 * time.Millisecond
)

// quota is empty if the tenant has none.
func (s *Store) quota(ctx context.Context, t *tenants.Tenant) (*corev1.ResourceQuota, error) {
	quota, err := s.process.Kube.CoreV1().ResourceQuotas(t.Name).Get(ctx, profile.QuotaName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &corev1.ResourceQuota{}, nil
	}
	return quota, err
}

// Usage is as Kubernetes last counted it.
func (s *Store) Usage(ctx context.Context, t *tenants.Tenant) (profile.Usage, error) {
	quota, err := s.quota(ctx, t)
	if err != nil {
		return nil, err
	}
	return profile.UsageOf(quota), nil
}

// checkRoom counts for itself, which under the lock is exact. The quota's own count lags behind deletions.
func (c *change) checkRoom(ctx context.Context, resources ...corev1.ResourceName) error {
	quota, err := c.quota(ctx, c.tenant)
	if err != nil {
		return err
	}
	counts := map[corev1.ResourceName]int{
		functionCount: len(c.functions), packageCount: len(c.packages), routeCount: len(c.routes), scheduleCount: len(c.schedules),
	}
	for _, resource := range resources {
		if limit, limited := quota.Spec.Hard[resource]; limited && int64(counts[resource]) >= limit.Value() {
			return problem.New(http.StatusForbidden, "the quota of %s is used up: the limit is %d; delete one first", profile.ShortName(resource), limit.Value())
		}
	}
	return nil
}

type creator[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

// create writes the object and enters it. Since checkRoom has found room, it waits for a quota that disagrees.
func create[T metav1.Object](ctx context.Context, c *change, client creator[T], into map[string]T, object T) error {
	c.wrote = true
	for giveUp := time.Now().Add(quotaLag); ; {
		made, err := client.Create(ctx, object, metav1.CreateOptions{})
		if err == nil {
			into[made.GetName()] = made
			return nil
		}
		lagging := apierrors.IsConflict(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), "quota: "+profile.QuotaName+",")
		if !lagging || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(quotaPoll):
		}
	}
}
