package functions

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// resync puts a change of the profile, or of the Namespace's Pod Security label, into effect.
func (e *Executor) resync(_ context.Context, handle *tenancy.Tenant) error {
	if t, ok := e.tenants.Get(handle.Name()); ok && t.readProfile() {
		t.reconcileAll()
	}
	return nil
}

func (t *tenant) readProfile() (changed bool) {
	given := t.Profiles.Of(t.handle)
	policy := podpolicy.For(given, t.handle.Namespace())
	podLimit := objects.PodLimit(given.FunctionPods)
	t.locked(func() {
		changed = policy != t.policy || given.ColdStarts != t.mostStarts || given.IdleTime.Duration != t.sleep.IdleTime
		// While the profile is unknown, the last limit holds.
		if podLimit != t.podLimit && (!given.Unknown || t.podLimit == 0) {
			t.podLimit, changed = podLimit, true
		}
		if policy != t.policy {
			for _, env := range t.environments {
				t.forgetVerdicts(env)
			}
			for _, f := range t.functions {
				f.forgetVerdict()
			}
		}
		t.policy, t.mostStarts, t.sleep.IdleTime = policy, given.ColdStarts, given.IdleTime.Duration
	})
	return changed
}

// endForbidden deletes the owner's Deployments and their pods if the policy ends any of them, and returns the
// Deployments that stay. A rollout would not do: it keeps the old pods until new ones are ready, which may be never.
// It needs the lock.
func (t *tenant) endForbidden(todo *plan, owner types.UID, verdict error) []*appsv1.Deployment {
	deployments := t.deployments.of(owner)
	pods := slices.DeleteFunc(t.pods.of(owner), func(p *pod) bool {
		specialized := p.pooled() && t.environments[owner] == nil
		return specialized || p.state == deleted || p.DeletionTimestamp != nil || !t.policy.Ends(p.Annotations, verdict)
	})
	forbidden := func(d *appsv1.Deployment) bool { return t.policy.Ends(d.Spec.Template.Annotations, verdict) }
	if len(pods) == 0 && !slices.ContainsFunc(deployments, forbidden) {
		return deployments
	}
	deleteAll(todo, t.Kube.AppsV1().Deployments(t.namespace), deployments)
	for _, p := range pods {
		t.deletePod(todo, p)
	}
	return nil
}

// verdictOn returns why no pod can be made of the environment that the pod stems from. It needs the lock.
func (t *tenant) verdictOn(environment string) error {
	if env := t.environments[types.UID(environment)]; env != nil {
		return env.verdict
	}
	return nil
}
