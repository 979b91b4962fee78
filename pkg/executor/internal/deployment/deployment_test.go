package deployment

import (
	"errors"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

type actions = []action.Action

const uid = fix.FunctionUID

var pod = fix.Ref("a")

// check runs rows that each set their tenant up, and return the exact plan.
func check(t *testing.T, executor fv1.ExecutorType, rows map[string]func(n *fix.Tenant) actions) {
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			n := fix.New(t, executor)
			want := row(n)
			snapshot := n.Snapshot()
			assert.Equal(t, want, Plan(snapshot, fix.Now))
			assert.Equal(t, n.Snapshot(), snapshot, "the plan has changed its snapshot")
		})
	}
}

func template(n *fix.Tenant) string {
	return n.WantedDeployment().Spec.Template.Annotations[objects.RevisionAnnotation]
}

// running gives the function a Deployment that has been planned before, and a call a moment ago.
func running(n *fix.Tenant, replicas int32) *appsv1.Deployment {
	n.Store.Functions.MarkActive(uid, fix.Now)
	return idle(n, replicas)
}

// idle is running without the call.
func idle(n *fix.Tenant, replicas int32) *appsv1.Deployment {
	n.Store.Functions.SetTemplate(uid, template(n))
	return n.AddDeployment(n.WantedDeployment(), replicas)
}

// untilIdle ends the plans for a function that is running.
var untilIdle = action.Requeue{After: 120 * time.Second}

// ensure is the write of the function's objects as they should be, where no Service or autoscaler exists.
func ensure(n *fix.Tenant, current *appsv1.Deployment, replicas *int32) action.EnsureDeployment {
	wanted, s := n.WantedDeployment(), n.Snapshot()
	wanted.Spec.Replicas = replicas
	return action.EnsureDeployment{
		Function:   uid,
		Epoch:      s.Function.Validation.Epoch,
		Deployment: action.Change[*appsv1.Deployment]{Current: current, Wanted: wanted},
		Service:    action.Change[*corev1.Service]{Wanted: objects.Service(wanted)},
		Autoscaler: action.Change[*autoscalingv2.HorizontalPodAutoscaler]{Wanted: objects.Autoscaler(s.PodLimit.Scale(n.Function), wanted)},
	}
}

func setMinScale(n *fix.Tenant, minScale int) {
	n.EditFunction(func(fn *fv1.Function) { fn.Spec.InvokeStrategy.ExecutionStrategy.MinScale = minScale })
}

func TestObjects(t *testing.T) {
	// addAll returns the deletions of all that it adds.
	addAll := func(n *fix.Tenant) actions {
		current := idle(n, 1)
		service, autoscaler := objects.Service(current), objects.Autoscaler(n.Function, current)
		n.Store.ServiceChanged(nil, service)
		n.Store.AutoscalerChanged(nil, autoscaler)
		return actions{action.DeleteObject{Object: autoscaler}, action.DeleteObject{Object: service}, action.DeleteObject{Object: current}}
	}
	check(t, fv1.ExecutorTypeNewdeploy, map[string]func(n *fix.Tenant) actions{
		"a new function starts with a pod": func(n *fix.Tenant) actions {
			return actions{action.SetTemplate{Function: uid, Template: template(n)}, action.ResetIdleTime{Function: uid}, ensure(n, nil, new(int32(1)))}
		},
		"new code rolls out": func(n *fix.Tenant) actions {
			current := running(n, 2)
			n.Packages["code"].Annotations["content"] = "other"
			return actions{action.SetTemplate{Function: uid, Template: template(n)}, ensure(n, current, nil), untilIdle}
		},
		"a Service is kept, and one of another name deleted": func(n *fix.Tenant) actions {
			current := running(n, 1)
			service, stray := objects.Service(current), objects.Service(current)
			stray.Name = "stray"
			stray.UID = "stray"
			n.Store.ServiceChanged(nil, service)
			n.Store.ServiceChanged(nil, stray)
			write := ensure(n, current, nil)
			write.Service.Current = service
			return actions{action.DeleteObject{Object: stray}, write, untilIdle}
		},
		"all go with the function": func(n *fix.Tenant) actions {
			defer n.DeleteFunction()
			return addAll(n)
		},
		"or with its environment": func(n *fix.Tenant) actions {
			defer n.DeleteEnvironment()
			return addAll(n)
		},
		"or when it changes to poolmgr": func(n *fix.Tenant) actions {
			defer n.EditFunction(func(fn *fv1.Function) {
				fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = fv1.ExecutorTypePoolmgr
			})
			return addAll(n)
		},
		"but not with its package": func(n *fix.Tenant) actions {
			addAll(n)
			delete(n.Packages, "code")
			return nil
		},
		"a stricter policy ends the Deployment at once": func(n *fix.Tenant) actions {
			current := running(n, 1)
			n.AddReplicaPod("a", fix.Restarted, fix.Unpublished)
			n.EditProfile(func(p *podstate.Profile) { p.Policy = fix.Policy(profile.Profile{RuntimeClassName: "sandbox"}) })
			return actions{
				action.DeleteObject{Object: current}, action.DeletePod{Pod: pod, From: podstate.Generic},
				action.SetTemplate{Function: uid, Template: template(n)}, action.ResetIdleTime{Function: uid}, ensure(n, nil, new(int32(1))),
			}
		},
		"even if no other can be made": func(n *fix.Tenant) actions {
			current := running(n, 1)
			delete(n.Packages, "code")
			n.EditProfile(func(p *podstate.Profile) { p.Policy = fix.Policy(profile.Profile{RuntimeClassName: "sandbox"}) })
			return actions{action.DeleteObject{Object: current}}
		},
		"a rollout waits for the rescue of a pod with too short a grace period": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a")
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.FunctionTimeout = 600 })
			write := ensure(n, running(n, 1), nil)
			write.Deployment.Wanted.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(0))
			return actions{write, untilIdle}
		},
		"unless a quota refuses its successor": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a")
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.FunctionTimeout = 600 })
			return actions{ensure(n, fix.QuotaRefuses(running(n, 1)), nil), untilIdle}
		},
	})
}

func TestScaling(t *testing.T) {
	check(t, fv1.ExecutorTypeNewdeploy, map[string]func(n *fix.Tenant) actions{
		"in use, the autoscaler decides": func(n *fix.Tenant) actions { return actions{ensure(n, running(n, 5), nil), untilIdle} },
		"but not below MinScale": func(n *fix.Tenant) actions {
			setMinScale(n, 2)
			return actions{ensure(n, running(n, 1), new(int32(2)))}
		},
		"nor above the profile's limit": func(n *fix.Tenant) actions {
			setMinScale(n, 9)
			n.EditProfile(func(p *podstate.Profile) { p.PodLimit = 3 })
			return actions{ensure(n, running(n, 9), new(int32(3)))}
		},
		"idle, it goes to zero": func(n *fix.Tenant) actions { return actions{ensure(n, idle(n, 2), new(int32(0)))} },
		"or to MinScale": func(n *fix.Tenant) actions {
			setMinScale(n, 1)
			return actions{ensure(n, idle(n, 2), new(int32(1)))}
		},
		"where it rests": func(n *fix.Tenant) actions {
			setMinScale(n, 1)
			return actions{action.MarkRested{Function: uid, LastActive: fix.LongAgo}, ensure(n, idle(n, 1), nil)}
		},
		"and an autoscaler that raises it again is not fought": func(n *fix.Tenant) actions {
			setMinScale(n, 1)
			n.Store.Functions.MarkRested(uid, fix.LongAgo)
			return actions{ensure(n, idle(n, 4), nil)}
		},
		"a waiting request keeps it up": func(n *fix.Tenant) actions {
			n.Store.Functions.AddWaiter(uid, fix.LongAgo)
			return actions{ensure(n, idle(n, 1), nil)}
		},
		"but does not wake it without a slot": func(n *fix.Tenant) actions {
			n.Store.Functions.AddWaiter(uid, fix.Now)
			return actions{ensure(n, idle(n, 0), nil)}
		},
		"with one it does": func(n *fix.Tenant) actions {
			n.Store.Functions.AddWaiter(uid, fix.Now)
			n.Store.Functions.SetWaking(uid, true)
			write := ensure(n, idle(n, 0), new(int32(1)))
			write.ColdStart = true
			return actions{write}
		},
		"an idle tenant sleeps despite MinScale": func(n *fix.Tenant) actions {
			setMinScale(n, 1)
			n.SetIdleTime(time.Minute)
			current := idle(n, 1)
			n.AddReplicaPod("a")
			return actions{action.Sleep{Deployment: current}, ensure(n, current, new(int32(0)))}
		},
		"unless only an earlier version works": func(n *fix.Tenant) actions {
			setMinScale(n, 1)
			n.SetIdleTime(time.Minute)
			n.Store.Functions.MarkRested(uid, fix.LongAgo)
			current := idle(n, 1)
			n.AddReplicaPod("a")
			n.Packages["code"].Annotations["content"] = "broken"
			return actions{action.SetTemplate{Function: uid, Template: template(n)}, ensure(n, current, nil)}
		},
	})
}

func TestPods(t *testing.T) {
	notLoaded := problem.StartFailed(errors.New("no pod loaded the function within 2m0s"))
	deletion := action.DeletePod{Pod: pod, From: podstate.Serving}
	check(t, fv1.ExecutorTypeNewdeploy, map[string]func(n *fix.Tenant) actions{
		"one that is loading gets its time": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.StartingFor(100*time.Second))
			return actions{ensure(n, running(n, 1), nil), action.Requeue{After: 20 * time.Second}}
		},
		"and is then replaced": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.StartingFor(120*time.Second))
			failure := action.RecordFailure{Function: uid, Revision: n.Snapshot().Revision.ID, Problem: notLoaded}
			return actions{deletion, failure, ensure(n, running(n, 1), nil), untilIdle}
		},
		"unless it has been ready": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a")
			n.EditPod("a", fix.StartingFor(120*time.Second))
			return actions{ensure(n, running(n, 1), nil), untilIdle}
		},
		"one whose runtime restarted is replaced": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.Restarted)
			return actions{deletion, ensure(n, running(n, 1), nil), untilIdle}
		},
		"a ready one clears the failure": func(n *fix.Tenant) actions {
			n.Store.Functions.RecordFailure(uid, n.Snapshot().Revision.ID, notLoaded, fix.LongAgo)
			n.AddReplicaPod("a")
			return actions{action.ClearFailure{Function: uid}, ensure(n, running(n, 1), nil), untilIdle}
		},
		"but not one of an earlier version": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a")
			n.Packages["code"].Annotations["content"] = "broken"
			n.Store.Functions.RecordFailure(uid, n.Snapshot().Revision.ID, notLoaded, fix.LongAgo)
			return actions{ensure(n, running(n, 1), nil), untilIdle}
		},
		"one of stock Fission's is published": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.Stock, fix.Unpublished)
			return actions{ensure(n, running(n, 1), nil), action.PublishPod{Pod: pod}, untilIdle}
		},
		"but not one that was detached": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.Detached, fix.Unpublished)
			return actions{ensure(n, running(n, 1), nil), untilIdle}
		},
	})
}

func TestAgentsThatExit(t *testing.T) {
	broken := problem.StartFailed(errors.New("line 3"))
	away := problem.StartFailed(errors.New("away")).WithWait(problem.WaitUntilTimeout)
	failure := func(n *fix.Tenant, cause *problem.Problem) action.Action {
		return action.RecordFailure{Function: uid, Revision: n.Snapshot().Revision.ID, Problem: cause}
	}
	deletion, untilOverdue := action.DeletePod{Pod: pod, From: podstate.Serving}, action.Requeue{After: 119 * time.Second}
	check(t, fv1.ExecutorTypeNewdeploy, map[string]func(n *fix.Tenant) actions{
		"its cause is the function's at once": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.AgentExited(agentapi.LoadFailed, "line 3"))
			return actions{failure(n, broken), ensure(n, running(n, 1), nil), untilOverdue}
		},
		"and counts once": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.AgentExited(agentapi.LoadFailed, "line 3"))
			n.Store.Functions.RecordFailure(uid, n.Snapshot().Revision.ID, broken, fix.Now)
			return actions{ensure(n, running(n, 1), nil), untilOverdue}
		},
		"but not that of an earlier version": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.AgentExited(agentapi.LoadFailed, "line 3"))
			n.Packages["code"].Annotations["content"] = "mended"
			write := ensure(n, running(n, 1), nil)
			assert.Equal(t, reason.Starting, n.Snapshot().Problem().Reason)
			return actions{write, untilOverdue}
		},
		"nor of an earlier Environment": func(n *fix.Tenant) actions {
			current := running(n, 1)
			n.Store.Functions.RecordFailure(uid, n.Snapshot().Revision.ID, broken, fix.Now)
			n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image = "mended" })
			return actions{action.ClearFailure{Function: uid}, action.SetTemplate{Function: uid, Template: template(n)}, ensure(n, current, nil), untilIdle}
		},
		"the kubelet's back-off does not outgrow the timeout": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.AgentExited(agentapi.LoadFailed, "line 3"), func(pod *corev1.Pod) { pod.CreationTimestamp.Time = fix.LongAgo })
			return actions{failure(n, broken), deletion, ensure(n, running(n, 1), nil), untilIdle}
		},
		"a request does not wait for it if a server was away": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.AgentExited(agentapi.Unavailable, "away"))
			n.Store.Functions.AddWaiter(uid, fix.Now)
			return actions{failure(n, away), deletion, ensure(n, running(n, 1), nil)}
		},
	})
}

func paused(write action.EnsureDeployment) action.EnsureDeployment {
	write.Deployment.Wanted.Spec.Paused = true
	return write
}

func TestAnImageThatAuthenticatesNoCaller(t *testing.T) {
	halt := func(n *fix.Tenant, write action.EnsureDeployment, halted bool) action.EnsureDeployment {
		podpolicy.RecordHalt(write.Deployment.Current, write.Deployment.Wanted, n.Snapshot().Pool.Environment.ImageVersion(), halted)
		return write
	}
	refused := fix.AgentExited(agentapi.Unauthenticated, "")
	halted := func(n *fix.Tenant) *appsv1.Deployment {
		setMinScale(n, 1)
		n.Expose(true)
		current := running(n, 0)
		podpolicy.RecordHalt(nil, current, n.Snapshot().Pool.Environment.ImageVersion(), true)
		assert.Equal(t, problem.Exposed(), n.Snapshot().Problem())
		return current
	}
	resumed := func(n *fix.Tenant, current *appsv1.Deployment) actions {
		return actions{action.SetTemplate{Function: uid, Template: template(n)}, halt(n, ensure(n, current, new(int32(1))), false)}
	}
	check(t, fv1.ExecutorTypeNewdeploy, map[string]func(n *fix.Tenant) actions{
		"is scaled to zero": func(n *fix.Tenant) actions {
			n.Expose(true)
			n.AddReplicaPod("a", refused)
			return actions{halt(n, ensure(n, running(n, 1), new(int32(0))), true), untilIdle}
		},
		"but only paused while it has earlier pods that serve": func(n *fix.Tenant) actions {
			n.AddReplicaPod("earlier")
			n.Expose(true)
			n.AddReplicaPod("a", refused)
			return actions{halt(n, paused(ensure(n, running(n, 1), nil)), true), untilIdle}
		},
		"until those are detached": func(n *fix.Tenant) actions {
			n.AddReplicaPod("earlier", fix.Detached)
			n.Expose(true)
			n.AddReplicaPod("a", refused)
			return actions{halt(n, ensure(n, running(n, 1), new(int32(0))), true), untilIdle}
		},
		"and stays there without its pods": func(n *fix.Tenant) actions {
			return actions{halt(n, ensure(n, halted(n), new(int32(0))), true)}
		},
		"until the tenant is no longer exposed": func(n *fix.Tenant) actions {
			current := halted(n)
			n.Expose(false)
			return resumed(n, current)
		},
		"or has another image": func(n *fix.Tenant) actions {
			current := halted(n)
			n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image = "ours" })
			return resumed(n, current)
		},
	})
}

func TestContainerFunctions(t *testing.T) {
	untilIdle := action.Requeue{After: 60 * time.Second}
	check(t, fv1.ExecutorTypeContainer, map[string]func(n *fix.Tenant) actions{
		"a restart costs no code": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.Restarted)
			return actions{ensure(n, running(n, 1), nil), untilIdle}
		},
		"an exposed one makes no pod": func(n *fix.Tenant) actions {
			n.Expose(true)
			assert.Equal(t, problem.Exposed(), n.Snapshot().Problem())
			return actions{ensure(n, running(n, 1), new(int32(0))), untilIdle}
		},
		"and keeps those that serve": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a")
			n.Expose(true)
			return actions{paused(ensure(n, running(n, 1), nil)), untilIdle}
		},
		"a stock pod is published with its port": func(n *fix.Tenant) actions {
			n.AddReplicaPod("a", fix.Stock, fix.Unpublished)
			return actions{ensure(n, running(n, 1), nil), action.PublishPod{Pod: pod, Port: 9000}, untilIdle}
		},
		"an invalid spec leaves what runs": func(n *fix.Tenant) actions {
			running(n, 1)
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.PodSpec = nil })
			err := errors.New("a container function needs a container in spec.podspec")
			return actions{action.SetFunctionValidation{Function: uid, Result: podstate.Validation{Epoch: 1, Problem: problem.Invalid(err), BuildError: err}}}
		},
	})
}
