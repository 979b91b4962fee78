package provision

import (
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// profileKinds are the kinds that profiles ask for, for all tenants.
type profileKinds struct {
	quotas   managedKind[*corev1.ResourceQuota, quotaSpec]
	limits   managedKind[*corev1.LimitRange, corev1.LimitRangeSpec]
	policies managedKind[*networkingv1.NetworkPolicy, networkingv1.NetworkPolicySpec]
	// isolation is the same in every tenant.
	isolation isolation
	// lastQuotaEnforced is when the quota controller last got to any tenant's quota.
	lastQuotaEnforced atomic.Pointer[time.Time]
}

// newProfileKinds calls changed for each object that comes, goes or gets another spec, and counted when a quota's
// status changes.
func newProfileKinds(cfg Config, changed, counted func(namespace string)) *profileKinds {
	core, networking := cfg.Kube.CoreV1(), cfg.Kube.NetworkingV1()
	k := &profileKinds{
		isolation: newIsolation(cfg.Network, cfg.Tenancy),
		quotas: managedKind[*corev1.ResourceQuota, quotaSpec]{
			name:       "ResourceQuota",
			client:     func(namespace string) client[*corev1.ResourceQuota] { return core.ResourceQuotas(namespace) },
			spec:       quotaSpecOf,
			build:      buildQuota,
			annotation: profile.LimitsAnnotation,
		},
		limits: managedKind[*corev1.LimitRange, corev1.LimitRangeSpec]{
			name:   "LimitRange",
			client: func(namespace string) client[*corev1.LimitRange] { return core.LimitRanges(namespace) },
			spec:   func(limits *corev1.LimitRange) corev1.LimitRangeSpec { return limits.Spec },
			build: func(meta metav1.ObjectMeta, spec corev1.LimitRangeSpec) *corev1.LimitRange {
				return &corev1.LimitRange{ObjectMeta: meta, Spec: spec}
			},
		},
		policies: managedKind[*networkingv1.NetworkPolicy, networkingv1.NetworkPolicySpec]{
			name: "NetworkPolicy",
			client: func(namespace string) client[*networkingv1.NetworkPolicy] {
				return networking.NetworkPolicies(namespace)
			},
			spec: func(policy *networkingv1.NetworkPolicy) networkingv1.NetworkPolicySpec { return policy.Spec },
			build: func(meta metav1.ObjectMeta, spec networkingv1.NetworkPolicySpec) *networkingv1.NetworkPolicy {
				return &networkingv1.NetworkPolicy{ObjectMeta: meta, Spec: spec}
			},
		},
	}

	// Every idle tenant has these objects, so only a quota's spec is cached, for [Provisioner.QuotaUsage].
	k.quotas.initInformer(informer.Kind[*corev1.ResourceQuota]{
		Resource: "ResourceQuotas",
		Client:   informer.ClientFor(core.ResourceQuotas),
	}, cfg.Log, changed, func(before, after *corev1.ResourceQuota) {
		k.noteEnforcement(before, after)
		counted(after.Namespace)
	})
	k.limits.initInformer(informer.Kind[*corev1.LimitRange]{
		Resource: "LimitRanges",
		Client:   informer.ClientFor(core.LimitRanges),
		Trim:     func(limits *corev1.LimitRange) { limits.Spec = corev1.LimitRangeSpec{} },
	}, cfg.Log, changed, nil)
	k.policies.initInformer(informer.Kind[*networkingv1.NetworkPolicy]{
		Resource: "NetworkPolicies",
		Client:   informer.ClientFor(networking.NetworkPolicies),
		Trim:     func(policy *networkingv1.NetworkPolicy) { policy.Spec = networkingv1.NetworkPolicySpec{} },
	}, cfg.Log, changed, nil)
	return k
}

func (k *profileKinds) noteEnforcement(before, after *corev1.ResourceQuota) {
	if !isEnforced(before) && isEnforced(after) {
		k.lastQuotaEnforced.Store(new(time.Now()))
	}
}
