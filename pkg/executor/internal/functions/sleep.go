package functions

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
)

// sleeps reports whether a workload must have no pod, because the tenant is idle. It needs the lock.
func (t *tenant) sleeps(todo *plan, current *appsv1.Deployment) bool {
	if t.waiting > 0 {
		t.use()
	}
	due, again := t.sleep.Due(current, time.Now())
	todo.revisit(again)
	return due
}

// use wakes the whole tenant, since one call is seldom the last. It needs the lock.
func (t *tenant) use() {
	if t.sleep.Use(time.Now()) {
		t.queueAll()
	}
}

// noteDeploy takes a new object or spec for use, so that its first call finds a pod. It needs the lock.
func (t *tenant) noteDeploy() {
	if t.listed {
		t.use()
	}
}

// mayHaveCalls reports whether the pod that an environment's functions share may only look unused, because a router's
// reports are missing. Its grace period need not cover their calls. It needs the lock.
func (t *tenant) mayHaveCalls(todo *plan, env *environment, current *appsv1.Deployment) bool {
	if current == nil || *current.Spec.Replicas == 0 || !slices.ContainsFunc(t.pods.of(env.UID), (*pod).drainsTooBriefly) {
		return false
	}
	now := time.Now()
	if t.reports.cover(now.Add(-quietPeriod), now) {
		return false
	}
	todo.revisit(quietPeriod)
	return true
}
