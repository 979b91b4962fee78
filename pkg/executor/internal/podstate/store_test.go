package podstate_test

import (
	"errors"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

const uid = fix.FunctionUID

func phaseOf(n *fix.Tenant, pod types.UID) podstate.Phase {
	p, _ := n.Store.Pods.Get(pod)
	return p.Phase
}

func TestTheLabelsOfADeploymentsPodSayWhetherItServes(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypeNewdeploy)
	publish := func(pod *corev1.Pod) { pod.Labels[fv1.SERVED_LABEL] = fv1.SERVED_VALUE }
	n.AddReplicaPod("a")
	for _, step := range []struct {
		edit fix.Edit
		want podstate.Phase
	}{{fix.Unpublished, podstate.Generic}, {publish, podstate.Serving}, {fix.Detached, podstate.Serving}, {fix.Unpublished, podstate.Draining}, {publish, podstate.Draining}} {
		n.EditPod("a", step.edit)
		assert.Equal(t, step.want, phaseOf(n, "a"))
	}
}

func TestACreatedPodIsClaimedWhetherTheWatchOrTheAnswerComesFirst(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	pods := &n.Store.Pods
	pods.BeginCreate("a")
	n.AddSpecializedPod("a", fix.Unpublished)
	seen, _ := pods.Get("a")
	pods.EndCreate("a", seen.DeepCopy(), fix.Now)
	assert.Equal(t, podstate.Claimed, phaseOf(n, "a"), "the watch came first")

	pods.Remove("a")
	pods.BeginCreate("a")
	pods.EndCreate("a", seen.DeepCopy(), fix.Now)
	n.AddSpecializedPod("a", fix.Unpublished)
	assert.Equal(t, podstate.Claimed, phaseOf(n, "a"), "the answer came first")

	pods.BeginCreate("b")
	n.AddSpecializedPod("b", fix.Unpublished)
	pods.EndCreate("b", nil, fix.Now)
	assert.Equal(t, podstate.Deleting, phaseOf(n, "b"), "the answer was lost")

	pods.BeginCreate("c")
	pods.EndCreate("c", nil, fix.Now)
	n.AddSpecializedPod("c", fix.Unpublished)
	assert.Equal(t, podstate.Draining, phaseOf(n, "c"), "the answer was lost, and the watch was late")
}

func TestUseBetweenAPlanAndItsSleepIsNotLost(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	n.SetIdleTime(time.Minute)
	asleep, _ := n.PoolSnapshot().Asleep(nil, fix.Now)
	require.True(t, asleep)
	n.Store.Functions.MarkActive(uid, fix.Now)
	assert.False(t, n.Store.ConfirmAsleep(nil, fix.Now), "use before the confirmation voids the plan")

	later := fix.Now.Add(time.Minute)
	require.True(t, n.Store.ConfirmAsleep(nil, later))
	n.Events = fix.Events{}
	n.Store.Functions.AddWaiter(uid, later)
	assert.Equal(t, []types.UID{fix.EnvironmentUID}, n.Events.Environments, "use after it has the pool planned again")
	assert.False(t, n.Store.ConfirmAsleep(nil, later.Add(time.Hour)), "a request is still waiting")
}

func TestAFunctionRestsOnlyIfItWasNotUsedMeanwhile(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypeNewdeploy)
	n.Store.Functions.MarkActive(uid, fix.Now)
	assert.False(t, n.Store.Functions.MarkRested(uid, fix.LongAgo))
	assert.True(t, n.Store.Functions.MarkRested(uid, fix.Now))

	n.Events = fix.Events{}
	n.Store.Functions.MarkActive(uid, fix.Now)
	n.Store.Functions.MarkActive(uid, fix.Now)
	assert.Equal(t, []types.UID{uid}, n.Events.Functions, "only the first call ends the rest")
}

func TestADeploymentIsPlannedWhenARequestArrivesAndWhenTheLastLeaves(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypeNewdeploy)
	var plans []int
	functions := &n.Store.Functions
	for _, step := range []func(types.UID, time.Time){functions.AddWaiter, functions.AddWaiter, functions.RemoveWaiter, functions.RemoveWaiter} {
		n.Events = fix.Events{}
		step(uid, fix.Now)
		plans = append(plans, len(n.Events.Functions))
	}
	assert.Equal(t, []int{1, 1, 0, 1}, plans)
}

func TestAValidationHoldsOnlyForWhatWasValidated(t *testing.T) {
	rejected := problem.Invalid(errors.New("rejected"))
	for name, change := range map[string]func(*fix.Tenant){
		"the environment": func(n *fix.Tenant) { n.EditEnvironment(func(*fv1.Environment) {}) },
		"the policy": func(n *fix.Tenant) {
			n.EditProfile(func(p *podstate.Profile) { p.Policy = fix.Policy(profile.Profile{RuntimeClassName: "sandbox"}) })
		},
	} {
		n := fix.New(t, fv1.ExecutorTypeNewdeploy)
		before := n.Snapshot()
		reject := func() {
			n.Store.Functions.SetValidation(uid, podstate.Validation{Epoch: before.Function.Validation.Epoch, Problem: rejected})
			n.Store.Environments.SetValidation(fix.EnvironmentUID, podstate.Validation{Epoch: before.Pool.Environment.Validation.Epoch, Problem: rejected})
		}
		problems := func() []*problem.Problem {
			return []*problem.Problem{n.Snapshot().Problem(), n.PoolSnapshot().Problem()}
		}
		reject()
		assert.Equal(t, []*problem.Problem{rejected, rejected}, problems(), name)
		change(n)
		reject()
		assert.Equal(t, []*problem.Problem{problem.Validating(), problem.Validating()}, problems(), name)
	}
}

func TestFailuresBackOffForEachRevision(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	var delays []time.Duration
	for _, revision := range []string{"1", "1", "1", "1", "1", "2"} {
		n.Store.Functions.RecordFailure(uid, revision, problem.StartFailed(assert.AnError), fix.Now)
		delays = append(delays, n.Snapshot().Function.FailureOf(revision).Until.Sub(fix.Now)/time.Second)
	}
	assert.Equal(t, []time.Duration{1, 2, 4, 8, 10, 1}, delays)
	assert.Nil(t, n.Snapshot().Function.FailureOf("1"))
}

func TestAChangeWakesOnlyTheFunctionsThatItConcerns(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	other := n.Function.DeepCopy()
	other.UID = "other"
	other.Spec.Environment.Name = "python"
	n.Store.Functions.Changed(nil, other, fix.Now)
	n.Store.Functions.AddWaiter(uid, fix.Now)
	n.Store.Functions.AddWaiter(other.UID, fix.Now)

	for _, step := range []struct {
		name   string
		change func()
	}{
		{"a pod of its pool", func() { n.AddGenericPod("generic") }},
		{"a claim of that", func() { n.Store.Pods.Claim("generic", fix.Now) }},
		{"its pool's Deployment", func() { n.AddDeployment(n.WantedPool(), 3) }},
		{"its own pod", func() { n.AddSpecializedPod("a") }},
		{"the end of a reservation", func() {
			n.Store.Pods.Reserve("a", 1, false, fix.Now)
			n.Store.Pods.Release("a", fix.Now)
		}},
		{"the end of its pod", func() { n.Store.Pods.Remove("a") }},
		{"its spec", func() { n.EditFunction(func(*fv1.Function) {}) }},
		{"its environment", func() { n.EditEnvironment(func(*fv1.Environment) {}) }},
		{"the validation of that", func() { n.ValidatePool(nil) }},
	} {
		n.Events = fix.Events{}
		step.change()
		assert.Contains(t, n.Events.Woken, uid, step.name)
		assert.NotContains(t, n.Events.Woken, other.UID, step.name)
	}
}

func TestKeysAreNeededOnlyForPods(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	n.AddDeployment(n.WantedPool(), 0)
	assert.False(t, n.Events.NeedsKeys)
	n.AddDeployment(n.WantedPool(), 1)
	assert.True(t, n.Events.NeedsKeys)
	n.AddGenericPod("a")
	n.AddDeployment(n.WantedPool(), 0)
	assert.True(t, n.Events.NeedsKeys)
	n.Store.Pods.Changed(n.PoolSnapshot().Pods[0].Pod, nil, fix.Now)
	assert.False(t, n.Events.NeedsKeys)
	n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Builder.Image = "builder" })
	assert.True(t, n.Events.NeedsKeys)
}

func TestAStandInProfileLiftsNoPodLimit(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	n.Store.SetProfile(podstate.Profile{PodLimit: 2}, false)
	n.Store.SetProfile(podstate.Profile{PodLimit: 1000}, true)
	assert.EqualValues(t, 2, n.Snapshot().PodLimit)
}

func TestWhyAFunctionIsNotReady(t *testing.T) {
	deploy := func(n *fix.Tenant, replicas int32) {
		wanted := n.AddDeployment(n.WantedDeployment(), replicas)
		n.Store.Functions.SetTemplate(uid, wanted.Spec.Template.Annotations["fission.io/revision"])
	}
	fail := func(n *fix.Tenant) {
		n.Store.Functions.RecordFailure(uid, n.Snapshot().Revision.ID, problem.StartFailed(assert.AnError), fix.Now)
	}
	unknownProfile := func(n *fix.Tenant) {
		n.ValidatePool(func(v *podstate.Validation) { v.Problem = problem.Invalid(podpolicy.ErrUnknownProfile) })
	}
	const poolmgr, newdeploy = fv1.ExecutorTypePoolmgr, fv1.ExecutorTypeNewdeploy

	for _, row := range []struct {
		name     string
		executor fv1.ExecutorType
		given    func(*fix.Tenant)
		reason   reason.Reason
		wait     problem.Wait
	}{
		{"an empty pool may be filling", poolmgr, func(*fix.Tenant) {}, "", 0},
		{"a pool that cannot pull", poolmgr, func(n *fix.Tenant) { n.AddGenericPod("a", fix.CannotPull) }, reason.ImagePullFailed, problem.WaitForPod},
		{"one that could not pull its earlier image", poolmgr, func(n *fix.Tenant) {
			n.AddGenericPod("a", fix.CannotPull)
			n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image = "node:2" })
			n.ValidatePool(nil)
		}, "", 0},
		{"a full quota", poolmgr, func(n *fix.Tenant) { n.AddDeployment(fix.QuotaRefuses(n.WantedPool()), 3) }, reason.NotAdmitted, problem.WaitForPod},
		{"a failed start", poolmgr, fail, reason.SpecializationFailed, problem.NoWait},
		{"a failed start beside a pod that serves", poolmgr, func(n *fix.Tenant) {
			fail(n)
			n.AddSpecializedPod("a")
		}, "", 0},
		{"an unknown profile", poolmgr, unknownProfile, reason.UnknownProfile, problem.WaitForWatch},
		{"an unknown profile, and a pool that makes pods", poolmgr, func(n *fix.Tenant) {
			unknownProfile(n)
			n.AddDeployment(n.WantedPool(), 3)
		}, reason.UnknownProfile, problem.WaitUntilTimeout},

		{"no pod yet", newdeploy, func(n *fix.Tenant) { deploy(n, 1) }, reason.Starting, problem.WaitUntilTimeout},
		{"scaled to zero", newdeploy, func(n *fix.Tenant) { deploy(n, 0) }, "", 0},
		{"a pod, and a quota that refuses the next", newdeploy, func(n *fix.Tenant) {
			deploy(n, 2)
			fix.QuotaRefuses(n.Snapshot().Deployments[0])
			n.AddReplicaPod("a")
		}, "", 0},
		{"only an old pod", newdeploy, func(n *fix.Tenant) {
			n.AddReplicaPod("a")
			n.Packages["code"].Annotations["content"] = "other"
			deploy(n, 1)
		}, reason.Starting, problem.WaitUntilTimeout},
	} {
		n := fix.New(t, row.executor)
		row.given(n)
		var got problem.Problem
		if found := n.Snapshot().Problem(); found != nil {
			got = *found
		}
		assert.Equal(t, []any{row.reason, row.wait}, []any{got.Reason, got.Wait}, row.name)
	}
}
