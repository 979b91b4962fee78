package provision

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// The chart's admission policies know these names.
const (
	quotaName           = profile.QuotaName
	limitRangeName      = profile.QuotaName
	functionsPolicyName = "fission-tenant-functions"
	buildersPolicyName  = "fission-tenant-builders"
)

// quotaControllerTimeout is how long the quota controller may enforce nobody's quota before a tenant that waits for its
// own fails.
const quotaControllerTimeout = 10 * time.Second

// tenantProfile writes what one tenant's profile asks for.
type tenantProfile struct {
	handle   *tenancy.Tenant
	profiles *profile.Store
	kinds    *profileKinds
	// lastKnown is the tenant's profile, or the one that it had last. It is nil if this executor has never found one.
	lastKnown *profile.Profile
	// succeeded is set once ensure has.
	succeeded bool
}

// ensure writes the quota, the LimitRange and the NetworkPolicies, and deletes those that the profile does not ask for.
// While the profile is unknown, the last known one holds. If there is none, nothing is deleted, so no limit is lifted.
func (p *tenantProfile) ensure(ctx context.Context, isNewTenant bool) error {
	chosen, err := p.profiles.Find(p.handle)
	if err == nil {
		p.lastKnown = chosen
	} else if p.lastKnown != nil {
		chosen = p.lastKnown
	}
	// A lagging watch may still show the objects of an earlier tenant of this name, which its removal has deleted.
	distrustCache := isNewTenant && !p.succeeded

	var steps []func() error
	if isolated := chosen.Network == profile.Isolated; isolated || p.lastKnown != nil {
		var functions, builders *networkingv1.NetworkPolicySpec
		if isolated {
			functions, builders = &p.kinds.isolation.functions, &p.kinds.isolation.builders
		}
		steps = append(steps,
			func() error {
				return p.kinds.policies.ensure(ctx, p.handle, functionsPolicyName, functions, distrustCache)
			},
			func() error {
				return p.kinds.policies.ensure(ctx, p.handle, buildersPolicyName, builders, distrustCache)
			})
	}
	if p.lastKnown != nil {
		steps = append(steps,
			func() error { return p.ensureQuota(ctx, distrustCache) },
			func() error {
				return p.kinds.limits.ensure(ctx, p.handle, limitRangeName, limitRangeSpec(chosen.Containers), distrustCache)
			})
	}
	if err := reconcile.Parallel(steps...); err != nil {
		return err
	}
	p.succeeded = true
	return nil
}

// ensureQuota leaves a quota as it is while the Namespace's override is malformed, since the profile's own may be laxer,
// or none. The subscriber "profile" reports that error.
func (p *tenantProfile) ensureQuota(ctx context.Context, distrustCache bool) error {
	spec, malformed := p.quotaSpec()
	if malformed && !distrustCache && p.cachedQuota() != nil {
		return nil
	}
	return p.kinds.quotas.ensure(ctx, p.handle, quotaName, spec, distrustCache)
}

// awaitQuota returns once the profile's quota, if it has one, is enforced.
//
// When many tenants come at once, the quota controller may take minutes to get to this one. That is no failure. So
// the wait gives up its slot, does not count against the caller's timeout, and fails only if the controller gets to
// no tenant at all.
func (p *tenantProfile) awaitQuota(ctx context.Context) error {
	enforced := func() bool {
		spec, _ := p.quotaSpec()
		// A quota may only record a tenant's own limits, which leaves the quota controller nothing to do.
		return spec == nil || len(spec.Hard) == 0 || isEnforced(p.cachedQuota())
	}
	if enforced() {
		return nil
	}
	tenancy.EndTurn(ctx)
	resume := pace.Pause(ctx)
	defer resume()
	began := time.Now()
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		if enforced() {
			return true, nil
		}
		lastProgress := ptr.Deref(p.kinds.lastQuotaEnforced.Load(), began)
		if min(time.Since(began), time.Since(lastProgress)) > quotaControllerTimeout {
			return false, context.DeadlineExceeded
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the quota controller to take up the ResourceQuota %s: %w", quotaName, err)
	}
	return nil
}

func (p *tenantProfile) cachedQuota() *corev1.ResourceQuota {
	return p.kinds.quotas.informer.Get(p.handle.Name(), quotaName)
}

// quotaSpec returns nil for no quota. It needs a known profile, whose own quota it returns if the override is malformed.
func (p *tenantProfile) quotaSpec() (spec *quotaSpec, malformed bool) {
	namespace := p.handle.Namespace()
	limits, err := p.lastKnown.QuotaOf(namespace)
	return newQuotaSpec(limits, namespace), err != nil
}

// limitRangeSpec returns nil for no LimitRange.
func limitRangeSpec(c profile.Containers) *corev1.LimitRangeSpec {
	// The API server fills each default from the one before. Doing the same here makes the stored spec equal to ours.
	limits := corev1.LimitRangeItem{
		Type:           corev1.LimitTypeContainer,
		Max:            mergeAndRound(c.Max),
		Default:        mergeAndRound(c.Max, c.DefaultLimits),
		DefaultRequest: mergeAndRound(c.Max, c.DefaultLimits, c.DefaultRequests),
	}
	if len(limits.DefaultRequest) == 0 {
		return nil
	}
	return &corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{limits}}
}

// mergeAndRound merges the lists, of which later ones win, and rounds the amounts as the API server does.
func mergeAndRound(lists ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, list := range lists {
		maps.Copy(merged, list.DeepCopy())
	}
	for name, amount := range merged {
		amount.RoundUp(resource.Milli)
		merged[name] = amount
	}
	return merged
}
