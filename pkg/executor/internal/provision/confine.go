package provision

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	networkinginformers "k8s.io/client-go/informers/networking/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// The chart's admission policies know these names.
const (
	limitsName          = profile.QuotaName
	functionsPolicyName = "fission-tenant-functions"
	buildersPolicyName  = "fission-tenant-builders"
)

// quotaPatience is how long the quota controller may take up no quota before a tenant that waits for its own is told.
const quotaPatience = 10 * time.Second

// confinement is the kinds that profiles ask for.
type confinement struct {
	quotas   *kept[*corev1.ResourceQuota, corev1.ResourceQuotaSpec]
	limits   *kept[*corev1.LimitRange, corev1.LimitRangeSpec]
	policies *kept[*networkingv1.NetworkPolicy, networkingv1.NetworkPolicySpec]
}

func newConfinement(kube kubernetes.Interface) confinement {
	var quotasError, limitsError, policiesError listError
	return confinement{
		quotas: &kept[*corev1.ResourceQuota, corev1.ResourceQuotaSpec]{
			kind:      "ResourceQuota",
			informer:  coreinformers.NewFilteredResourceQuotaInformer(kube, metav1.NamespaceAll, 0, nil, quotasError.onlyProvisioned),
			listError: &quotasError,
			client:    func(namespace string) updater[*corev1.ResourceQuota] { return kube.CoreV1().ResourceQuotas(namespace) },
			spec:      func(quota *corev1.ResourceQuota) *corev1.ResourceQuotaSpec { return &quota.Spec },
			empty:     func(meta metav1.ObjectMeta) *corev1.ResourceQuota { return &corev1.ResourceQuota{ObjectMeta: meta} },
			// Admission goes by the status.
			pending: func(quota *corev1.ResourceQuota) bool { return len(quota.Status.Hard) == 0 },
			usage:   profile.UsageOf,
		},
		limits: &kept[*corev1.LimitRange, corev1.LimitRangeSpec]{
			kind:      "LimitRange",
			informer:  coreinformers.NewFilteredLimitRangeInformer(kube, metav1.NamespaceAll, 0, nil, limitsError.onlyProvisioned),
			listError: &limitsError,
			client:    func(namespace string) updater[*corev1.LimitRange] { return kube.CoreV1().LimitRanges(namespace) },
			spec:      func(limits *corev1.LimitRange) *corev1.LimitRangeSpec { return &limits.Spec },
			empty:     func(meta metav1.ObjectMeta) *corev1.LimitRange { return &corev1.LimitRange{ObjectMeta: meta} },
		},
		policies: &kept[*networkingv1.NetworkPolicy, networkingv1.NetworkPolicySpec]{
			kind:      "NetworkPolicy",
			informer:  networkinginformers.NewFilteredNetworkPolicyInformer(kube, metav1.NamespaceAll, 0, nil, policiesError.onlyProvisioned),
			listError: &policiesError,
			client: func(namespace string) updater[*networkingv1.NetworkPolicy] {
				return kube.NetworkingV1().NetworkPolicies(namespace)
			},
			spec: func(policy *networkingv1.NetworkPolicy) *networkingv1.NetworkPolicySpec { return &policy.Spec },
			empty: func(meta metav1.ObjectMeta) *networkingv1.NetworkPolicy {
				return &networkingv1.NetworkPolicy{ObjectMeta: meta}
			},
		},
	}
}

// ProfileCheck is the subscriber "profile", which fails while a tenant's profile is unknown or its quota malformed. It is a
// part of its own because a tenant whose provisioning fails at start-up gets no pods.
func (p *Provisioner) ProfileCheck() tenancy.NamespaceSubscriber {
	check := func(_ context.Context, handle *tenancy.Tenant) error {
		chosen, err := p.profiles.Find(handle)
		if err == nil {
			_, err = chosen.QuotaOf(handle.Namespace())
		}
		return err
	}
	return tenancy.Subscriber{Part: "profile", Add: check, Resync: check}
}

// confine makes what the tenant's profile asks for. While that is unknown the last known one holds, and with
// none nothing is lifted.
func (t *tenant) confine(ctx context.Context) error {
	chosen, err := t.profiles.Find(t.handle)
	if err == nil {
		t.profile = chosen
	} else if t.profile != nil {
		chosen = t.profile
	}
	// A lagging watch may still show what the last tenant of this name had.
	verify := !t.confined && t.isNew()
	var steps []func() error
	if isolated := chosen.Network == profile.Isolated; isolated || t.profile != nil {
		var functions, builders *networkingv1.NetworkPolicySpec
		if isolated {
			functions, builders = &t.isolation.functions, &t.isolation.builders
		}
		steps = append(steps,
			func() error { return t.policies.keep(ctx, t.handle, functionsPolicyName, functions, verify) },
			func() error { return t.policies.keep(ctx, t.handle, buildersPolicyName, builders, verify) })
	}
	if t.profile != nil {
		steps = append(steps,
			func() error { return t.keepQuota(ctx, verify) },
			func() error { return t.limits.keep(ctx, t.handle, limitsName, limitsSpec(chosen.Containers), verify) })
	}
	err = reconcile.Parallel(steps...)
	t.confined = t.confined || err == nil
	return err
}

// keepQuota leaves a quota as it is while its override is malformed, since the profile's own may be laxer, or none.
func (t *tenant) keepQuota(ctx context.Context, verify bool) error {
	_, malformed := t.profile.QuotaOf(t.handle.Namespace())
	if malformed != nil && !verify && t.quotas.cached(t.handle.Name(), limitsName) != nil {
		return nil
	}
	return t.quotas.keep(ctx, t.handle, limitsName, t.quotaSpec(), verify)
}

// awaitQuota returns once the profile's quota, if it has one, is enforced.
func (t *tenant) awaitQuota(ctx context.Context) error {
	enforced := func() bool {
		quota := t.quotas.cached(t.handle.Name(), limitsName)
		return t.quotaSpec() == nil || quota != nil && !quota.pending
	}
	if enforced() {
		return nil
	}
	tenancy.EndTurn(ctx)
	began := time.Now()
	// While the controller takes up other tenants' quotas, this one is only waiting in its line.
	defer pace.Pause(ctx)()
	err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		if enforced() {
			return true, nil
		}
		idle := min(time.Since(began), time.Since(ptr.Deref(t.quotas.lastEnforced.Load(), began)))
		if idle > quotaPatience {
			return false, context.DeadlineExceeded
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the quota controller to take up the ResourceQuota %s: %w", limitsName, err)
	}
	return nil
}

// QuotaUsage is nil for a namespace without a quota. It must not be changed.
func (p *Provisioner) QuotaUsage(namespace string) profile.Usage {
	if quota := p.quotas.cached(namespace, limitsName); quota != nil {
		return quota.usage
	}
	return nil
}

// quotaSpec needs a known profile.
func (t *tenant) quotaSpec() *corev1.ResourceQuotaSpec {
	// The part "profile" reports the error.
	quota, _ := t.profile.QuotaOf(t.handle.Namespace())
	if len(quota) == 0 {
		return nil
	}
	return &corev1.ResourceQuotaSpec{Hard: stored(quota)}
}

func limitsSpec(c profile.Containers) *corev1.LimitRangeSpec {
	// The API server fills each default from the one before.
	limits := corev1.LimitRangeItem{
		Type:           corev1.LimitTypeContainer,
		Max:            stored(c.Max),
		Default:        stored(c.Max, c.DefaultLimits),
		DefaultRequest: stored(c.Max, c.DefaultLimits, c.DefaultRequests),
	}
	if len(limits.DefaultRequest) == 0 {
		return nil
	}
	return &corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{limits}}
}

// stored merges the lists, of which later ones win, and rounds as the API server does.
func stored(lists ...corev1.ResourceList) corev1.ResourceList {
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
