package functions

import (
	"context"
	"net/http"
	"strconv"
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

// Usage counts Fission's objects itself, since the quota controller can overwrite a new count with an old one and
// leave that for minutes. The other lines are as Kubernetes last counted them.
func (s *Store) Usage(ctx context.Context, t *tenants.Tenant) (profile.Usage, error) {
	quota, err := s.quota(ctx, t)
	if err != nil {
		return nil, err
	}
	usage := profile.UsageOf(quota)
	for _, resource := range []corev1.ResourceName{functionCount, packageCount, routeCount, scheduleCount} {
		name := profile.ShortName(resource)
		if amount, limited := usage[name]; limited {
			objects, err := s.listMetadata(ctx, t.Name, name)
			if err != nil {
				return nil, err
			}
			usage[name] = profile.Amount{Used: strconv.Itoa(len(objects)), Limit: amount.Limit}
		}
	}
	for resource, inForce := range s.triggerLimits(t) {
		if hard, limited := quota.Spec.Hard[resource]; limited && hard.Value() > int64(inForce.limit) {
			name := profile.ShortName(resource)
			usage[name] = profile.Amount{Used: usage[name].Used, Limit: strconv.Itoa(inForce.limit)}
		}
	}
	return usage, nil
}

// triggerLimit is how many triggers of a kind the profile puts in force, and the field that says so. It holds beside
// the quota: one more trigger would be stored, and then do nothing.
type triggerLimit struct {
	field string
	limit int
}

func (s *Store) triggerLimits(t *tenants.Tenant) map[corev1.ResourceName]triggerLimit {
	limits := s.settings.Limits(t.Name)
	return map[corev1.ResourceName]triggerLimit{routeCount: {"routes", limits.Routes}, scheduleCount: {"timers", limits.Timers}}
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
	triggerLimits := c.triggerLimits(c.tenant)
	for _, resource := range resources {
		if limit, limited := quota.Spec.Hard[resource]; limited && int64(counts[resource]) >= limit.Value() {
			return problem.New(http.StatusForbidden, "the quota of %s is used up: the limit is %d; delete one first", profile.ShortName(resource), limit.Value())
		}
		if inForce, limited := triggerLimits[resource]; limited && counts[resource] >= inForce.limit {
			return problem.New(http.StatusForbidden, "the quota of %s is used up: the limit is %d, by the field %s of your profile; delete one first",
				profile.ShortName(resource), inForce.limit, inForce.field)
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
