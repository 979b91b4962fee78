package reaper

import (
	"encoding/json"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

type actions = []action.Action

type row struct {
	name  string
	given func(n *fix.Tenant)
	want  actions
}

var (
	a, b = fix.Ref("a"), fix.Ref("b")

	functionOwner    = []metav1.OwnerReference{{APIVersion: "fission.io/v1", Kind: "Function", Name: "hello", UID: fix.FunctionUID, Controller: new(true)}}
	environmentOwner = []metav1.OwnerReference{{APIVersion: "fission.io/v1", Kind: "Environment", Name: "node", UID: fix.EnvironmentUID, Controller: new(true)}}

	// retireA is the plan for a serving pod that must go whether it is used or not.
	retireA = actions{action.DrainPod{Pod: a, From: podstate.Serving}, action.UnpublishPod{Pod: a}}
	// reapA is the plan for one that goes because it has not been used.
	reapA   = actions{action.DrainPod{Pod: a, From: podstate.Serving, UnusedSince: fix.LongAgo}, action.UnpublishPod{Pod: a}}
	deleteA = actions{action.DeletePod{Pod: a, From: podstate.Serving}}
	// busy is the plan for a pod that stays and has just been used.
	busy = actions{requeue(120 * time.Second)}
)

func requeue(after time.Duration) action.Action { return action.Requeue{After: after} }

func check(t *testing.T, executor fv1.ExecutorType, plan func(*fix.Tenant) actions, rows []row) {
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			n := fix.New(t, executor)
			row.given(n)
			assert.Equal(t, row.want, plan(n))
		})
	}
}

func planFunction(n *fix.Tenant) actions { return Plan(n.Snapshot(), fix.Now) }
func planPool(n *fix.Tenant) actions     { return PlanPool(n.PoolSnapshot(), fix.Now) }

func addBusyPod(n *fix.Tenant, edits ...fix.Edit) {
	n.AddSpecializedPod("a", edits...)
	n.Use("a", fix.Now)
}

func retain(n *fix.Tenant, pods int) {
	n.EditFunction(func(fn *fv1.Function) { fn.Spec.RetainPods = pods })
}
func update(n *fix.Tenant)  { n.EditFunction(func(*fv1.Function) {}) }
func rebuild(n *fix.Tenant) { n.Packages["code"].Status.BuildStatus = fv1.BuildStatusRunning }

func changeImage(n *fix.Tenant) {
	n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image = "node:2" })
	n.ValidatePool(nil)
}

func TestIdlePods(t *testing.T) {
	check(t, fv1.ExecutorTypePoolmgr, planFunction, []row{
		{"no pods", func(*fix.Tenant) {}, nil},
		{"one that is idle", func(n *fix.Tenant) { n.AddSpecializedPod("a") }, reapA},
		{"one that is not yet", func(n *fix.Tenant) {
			n.AddSpecializedPod("a")
			n.Use("a", fix.Ago(100*time.Second))
		}, actions{requeue(20 * time.Second)}},
		{"a timeout shorter than routers need to report", func(n *fix.Tenant) {
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.IdleTimeout = new(1) })
			addBusyPod(n)
		}, actions{requeue(3 * time.Second)}},
		{"a reservation keeps it", func(n *fix.Tenant) {
			n.AddSpecializedPod("a")
			n.Store.Pods.Reserve("a", 1, false, fix.LongAgo)
		}, nil},
		{"retainPods keeps the most recently used", func(n *fix.Tenant) {
			retain(n, 1)
			n.AddSpecializedPod("a")
			n.AddSpecializedPod("b")
			n.Use("b", fix.Ago(10*time.Minute))
		}, reapA},
		{"the last pod stays while no other could start", func(n *fix.Tenant) {
			n.AddSpecializedPod("a")
			rebuild(n)
		}, nil},
		{"the profile's limit takes the least recently used, however busy", func(n *fix.Tenant) {
			n.AddSpecializedPod("a")
			n.AddSpecializedPod("b")
			n.Use("a", fix.Ago(time.Second))
			n.Use("b", fix.Now)
			n.EditProfile(func(p *podstate.Profile) { p.PodLimit = 1 })
		}, append(retireA, busy...)},
		{"a sleeping tenant retains none", func(n *fix.Tenant) {
			retain(n, 1)
			n.AddGenericPod("generic")
			n.AddSpecializedPod("a")
			n.SetIdleTime(time.Minute)
		}, append(actions{action.Sleep{}}, reapA...)},
		{"unless its environment has given no pod that works", func(n *fix.Tenant) {
			retain(n, 1)
			n.AddSpecializedPod("a")
			changeImage(n)
			n.SetIdleTime(time.Minute)
		}, nil},
		{"or a request is waiting", func(n *fix.Tenant) {
			retain(n, 1)
			n.AddGenericPod("generic")
			n.AddSpecializedPod("a")
			n.SetIdleTime(time.Minute)
			n.Store.Functions.AddWaiter(fix.FunctionUID, fix.LongAgo)
		}, actions{requeue(time.Minute)}},
	})
}

func TestANewLeaderReapsNothingUntilRoutersHaveFoundIt(t *testing.T) {
	n := fix.NewAt(t, fv1.ExecutorTypePoolmgr, fix.Ago(4*time.Second))
	n.AddSpecializedPod("a")
	assert.Equal(t, actions{requeue(6 * time.Second)}, planFunction(n))
}

func TestOutdatedPods(t *testing.T) {
	rows := []row{
		{"nothing", func(*fix.Tenant) {}, busy},
		{"the spec", update, retireA},
		{"the code", func(n *fix.Tenant) { n.Packages["code"].Annotations["content"] = "other" }, retireA},
		{"the spec, while the package is built", func(n *fix.Tenant) {
			update(n)
			rebuild(n)
		}, nil},
		{"the same with newest-only", func(n *fix.Tenant) {
			n.EditFunction(func(fn *fv1.Function) { fn.Annotations = map[string]string{"fission.io/newest-only": "true"} })
			rebuild(n)
		}, retireA},
		{"the image, before the new pool has a pod", changeImage, busy},
		{"the image, while the new pool cannot pull it", func(n *fix.Tenant) {
			changeImage(n)
			n.AddGenericPod("generic", fix.CannotPull)
		}, busy},
		{"the image, once the new pool has had a pod", func(n *fix.Tenant) {
			changeImage(n)
			n.AddGenericPod("generic")
			n.PoolSnapshot()
			n.Store.Pods.Remove("generic")
		}, retireA},
		{"the image of an environment without a pool", func(n *fix.Tenant) {
			n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Poolsize = 0 })
			changeImage(n)
		}, retireA},
		{"the pool's size", func(n *fix.Tenant) {
			n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Poolsize = 9 })
			n.AddGenericPod("generic")
		}, busy},
		{"the credentials", func(n *fix.Tenant) {
			n.Credentials = "rotated"
			n.AddGenericPod("generic")
		}, retireA},
		{"the executor", func(n *fix.Tenant) {
			n.EditFunction(func(fn *fv1.Function) {
				fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = fv1.ExecutorTypeNewdeploy
			})
		}, retireA},
		{"the environment is deleted", (*fix.Tenant).DeleteEnvironment, retireA},
		{"the function is deleted", (*fix.Tenant).DeleteFunction, deleteA},
		{"the policy is stricter", func(n *fix.Tenant) {
			n.EditProfile(func(p *podstate.Profile) { p.Policy = fix.Policy(profile.Profile{RuntimeClassName: "sandbox"}) })
		}, deleteA},
		{"the profile is unknown", func(n *fix.Tenant) {
			n.EditProfile(func(p *podstate.Profile) {
				p.Policy = fix.Policy(profile.Profile{Unknown: true, RuntimeClassName: "sandbox"})
			})
		}, busy},
	}
	for i, row := range rows {
		rows[i].given = func(n *fix.Tenant) {
			addBusyPod(n)
			row.given(n)
		}
	}
	check(t, fv1.ExecutorTypePoolmgr, planFunction, rows)
}

func TestDeadPods(t *testing.T) {
	check(t, fv1.ExecutorTypePoolmgr, planFunction, []row{
		{"evicted", func(n *fix.Tenant) { addBusyPod(n, fix.Evicted) }, deleteA},
		{"its runtime restarted", func(n *fix.Tenant) { addBusyPod(n, fix.Restarted) }, deleteA},
		{"discarded", func(n *fix.Tenant) {
			addBusyPod(n)
			n.Store.Pods.Discard("a", fix.Now)
		}, actions{action.DeletePod{Pod: a, From: podstate.Deleting}}},
		{"already terminating", func(n *fix.Tenant) { addBusyPod(n, fix.Evicted, fix.Terminating) }, nil},
		{"unready for a moment", func(n *fix.Tenant) { addBusyPod(n, fix.UnreadyFor(10*time.Second)) }, actions{requeue(5 * time.Second)}},
		{"unready for long", func(n *fix.Tenant) { addBusyPod(n, fix.UnreadyFor(15*time.Second)) }, retireA},
	})
}

func TestPodsThatAreStarting(t *testing.T) {
	labels := objects.ClaimLabels(fix.New(t, fv1.ExecutorTypePoolmgr).Function)
	annotated := func(pod *corev1.Pod) {
		encoded, _ := json.Marshal(labels)
		pod.Annotations[objects.ClaimAnnotation] = string(encoded)
	}
	claim := func(n *fix.Tenant) {
		n.AddGenericPod("a")
		n.Store.Pods.Claim("a", fix.Now)
		n.EditPod("a", annotated, func(pod *corev1.Pod) { pod.Annotations[objects.RevisionAnnotation] = n.Snapshot().Revision.ID })
	}
	handOver := func(n *fix.Tenant) {
		claim(n)
		n.EditPod("a", func(pod *corev1.Pod) { delete(pod.Annotations, objects.ClaimAnnotation) })
		n.Store.Pods.EndHandOver("a")
	}
	repeatHandOver := actions{action.HandOverPod{Pod: a, Labels: labels, Owners: functionOwner}}

	check(t, fv1.ExecutorTypePoolmgr, planFunction, []row{
		{"claimed", claim, nil},
		{"its hand-over failed", func(n *fix.Tenant) {
			claim(n)
			n.Store.Pods.EndHandOver("a")
		}, repeatHandOver},
		{"still loading", handOver, nil},
		{"loaded", func(n *fix.Tenant) {
			handOver(n)
			n.Store.Pods.Loaded("a", fix.Now)
		}, append(actions{action.PublishPod{Pod: a}}, busy...)},
		{"loaded for a onceOnly function", func(n *fix.Tenant) {
			n.Function.Spec.OnceOnly = true
			handOver(n)
			n.Store.Pods.Loaded("a", fix.Now)
		}, busy},
		{"loaded, and outdated already", func(n *fix.Tenant) {
			handOver(n)
			n.Store.Pods.Loaded("a", fix.Now)
			update(n)
		}, actions{action.DrainPod{Pod: a, From: podstate.Serving}, requeue(3 * time.Second)}},
		{"its function is deleted", func(n *fix.Tenant) {
			claim(n)
			n.DeleteFunction()
		}, actions{action.DeletePod{Pod: a, From: podstate.Claimed}}},
		{"claimed by a leader that died", func(n *fix.Tenant) { n.AddGenericPod("a", annotated) }, repeatHandOver},
		{"handed over by a leader that died", func(n *fix.Tenant) { n.AddSpecializedPod("a", fix.Unpublished) },
			actions{action.DeletePod{Pod: a, From: podstate.Draining, UnusedSince: fix.LongAgo}}},
	})
}

func TestDrainingPods(t *testing.T) {
	// unpublish drains a pod that was unpublished that long ago. The function's timeout is 60 s.
	unpublish := func(n *fix.Tenant, ago time.Duration) {
		n.AddSpecializedPod("a")
		n.Store.Pods.Reserve("a", 1, false, fix.LongAgo)
		published, _ := n.Store.Pods.Get("a")
		unpublished := published.DeepCopy()
		fix.Unpublished(unpublished)
		n.Store.Pods.Written(unpublished, fix.Ago(ago))
		n.Store.Pods.Release("a", fix.LongAgo)
	}
	gone := actions{action.DeletePod{Pod: a, From: podstate.Draining, UnusedSince: fix.LongAgo}}
	nextReport := actions{requeue(time.Second)}

	check(t, fv1.ExecutorTypePoolmgr, planFunction, []row{
		{"its label could not be removed", func(n *fix.Tenant) {
			n.AddSpecializedPod("a")
			n.Store.Pods.Move(podstate.Transition{Pod: "a", From: podstate.Serving, To: podstate.Draining}, fix.LongAgo)
		}, actions{action.UnpublishPod{Pod: a}}},
		{"just unpublished", func(n *fix.Tenant) {
			unpublish(n, time.Second)
			n.ReportUntil(fix.Now)
		}, actions{requeue(2 * time.Second)}},
		{"reported as unused", func(n *fix.Tenant) {
			unpublish(n, 3*time.Second)
			n.ReportUntil(fix.Ago(2 * time.Second))
		}, gone},
		{"reported only until before the routers saw it unpublished", func(n *fix.Tenant) {
			unpublish(n, 3*time.Second)
			n.ReportUntil(fix.Ago(3 * time.Second))
		}, nextReport},
		{"reported as busy", func(n *fix.Tenant) {
			unpublish(n, time.Minute)
			n.Use("a", fix.Now)
			n.ReportUntil(fix.Now)
		}, actions{requeue(3 * time.Second)}},
		{"no reports, within the timeout", func(n *fix.Tenant) { unpublish(n, 60*time.Second) }, nextReport},
		{"no reports, after the timeout", func(n *fix.Tenant) { unpublish(n, 61*time.Second) }, gone},
		{"no reports, within a timeout that has been lowered since", func(n *fix.Tenant) {
			unpublish(n, 30*time.Second)
			n.Snapshot()
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.FunctionTimeout = 1 })
		}, nextReport},
		{"reserved", func(n *fix.Tenant) {
			n.AddSpecializedPod("a")
			n.Store.Pods.Reserve("a", 1, true, fix.LongAgo)
			n.EditPod("a", fix.Unpublished)
		}, nextReport},
		{"stuck, with a stream that goes on", func(n *fix.Tenant) {
			unpublish(n, 62*time.Second)
			n.Store.Pods.MarkStuck("a", fix.Now)
			n.Use("a", fix.Now)
		}, actions{action.DeletePod{Pod: a, From: podstate.Draining}}},
		{"stuck, with calls that may be within their timeout", func(n *fix.Tenant) {
			unpublish(n, 30*time.Second)
			n.Store.Pods.MarkStuck("a", fix.Now)
			n.Use("a", fix.Now)
		}, actions{requeue(3 * time.Second)}},
		{"one that this leader loaded is metered", func(n *fix.Tenant) {
			n.Store.Pods.BeginCreate("a")
			n.AddSpecializedPod("a", fix.Unpublished)
			n.Store.Pods.Loaded("a", fix.LongAgo)
			n.Store.Pods.Reserve("a", 1, true, fix.LongAgo)
			n.Store.Pods.Release("a", fix.Ago(50*time.Minute))
		}, actions{
			action.DeletePod{Pod: a, From: podstate.Draining, UnusedSince: fix.Ago(50 * time.Minute)},
			action.ObserveRunTime{Function: fix.FunctionUID, Duration: 10 * time.Minute},
		}},
	})
}

func TestWhatStockFissionLeft(t *testing.T) {
	fresh := fix.New(t, fv1.ExecutorTypePoolmgr)
	annotate := action.AnnotatePod{Pod: a, Revision: fresh.Snapshot().Revision.ID, EnvironmentHash: objects.EnvironmentHash(fresh.Environment), Credentials: "credentials"}
	finalized := fresh.Function.DeepCopy()
	finalized.Finalizers = []string{"example.com/other", upstreamFinalizer}

	check(t, fv1.ExecutorTypePoolmgr, planFunction, []row{
		{"a pod of the present generation", func(n *fix.Tenant) { addBusyPod(n, fix.Stock) }, append(actions{annotate}, busy...)},
		{"a pod of an earlier one", func(n *fix.Tenant) {
			addBusyPod(n, fix.Stock)
			update(n)
		}, retireA},
		{"a pod whose environment breaks the policy", func(n *fix.Tenant) {
			addBusyPod(n, fix.Stock)
			n.ValidatePool(func(v *podstate.Validation) { v.BuildError = podpolicy.ErrRefused })
		}, deleteA},
		{"its finalizer", func(n *fix.Tenant) { n.Store.Functions.Changed(n.Function, finalized, fix.Now) },
			actions{action.SetFinalizers{Function: finalized, Finalizers: []string{"example.com/other"}}}},
	})
}

func TestSharedPods(t *testing.T) {
	unload := actions{action.UnloadFunction{Pod: a, Function: fix.FunctionUID}}
	rows := []row{
		{"however idle", func(*fix.Tenant) {}, nil},
		{"the function changes", update, unload},
		{"the function is deleted", (*fix.Tenant).DeleteFunction, unload},
	}
	for i, row := range rows {
		rows[i].given = func(n *fix.Tenant) {
			n.MakeInfinite()
			n.AddSharedPod("a")
			row.given(n)
		}
	}
	check(t, fv1.ExecutorTypePoolmgr, planFunction, rows)
}

func TestThePodsOfAFunctionsDeployment(t *testing.T) {
	detach := actions{action.DrainPod{Pod: a, From: podstate.Serving}, action.DetachPod{Pod: a, Owners: functionOwner}}
	// raiseTimeout leaves the pod "a" with too short a grace period.
	raiseTimeout := func(n *fix.Tenant, edits ...fix.Edit) {
		n.AddDeployment(n.WantedDeployment(), 1)
		n.AddReplicaPod("a", edits...)
		n.EditFunction(func(fn *fv1.Function) { fn.Spec.FunctionTimeout = 600 })
	}
	check(t, fv1.ExecutorTypeNewdeploy, planFunction, []row{
		{"however idle", func(n *fix.Tenant) { n.AddReplicaPod("a") }, nil},
		{"slow to start", func(n *fix.Tenant) { n.AddReplicaPod("a", fix.StartingFor(time.Minute)) }, nil},
		{"evicted", func(n *fix.Tenant) { n.AddReplicaPod("a", fix.Evicted) }, deleteA},
		{"unready for a moment", func(n *fix.Tenant) { n.AddReplicaPod("a", fix.UnreadyFor(10*time.Second)) }, actions{requeue(5 * time.Second)}},
		{"unready for long", func(n *fix.Tenant) { n.AddReplicaPod("a", fix.UnreadyFor(time.Minute)) }, detach},
		{"stuck", func(n *fix.Tenant) {
			n.AddReplicaPod("a")
			n.Store.Pods.MarkStuck("a", fix.Now)
		}, detach[1:]},
		{"detached and drained", func(n *fix.Tenant) { n.AddReplicaPod("a", fix.Detached, fix.Unpublished) },
			actions{action.DeletePod{Pod: a, From: podstate.Draining, UnusedSince: fix.LongAgo}}},
		{"a rollout of pods that outlast their calls", func(n *fix.Tenant) {
			n.AddReplicaPod("a", fix.OfReplicaSet("old"))
			n.AddReplicaPod("b", fix.OfReplicaSet("new"))
		}, nil},
		{"too short a grace period, before the rollout has a pod", func(n *fix.Tenant) { raiseTimeout(n, fix.OfReplicaSet("old")) }, nil},
		{"too short a grace period, once it has", func(n *fix.Tenant) {
			raiseTimeout(n, fix.OfReplicaSet("old"))
			n.AddReplicaPod("b", fix.OfReplicaSet("new"), fix.StartingFor(time.Second))
		}, actions{action.RescuePod{
			Pod: a, Owners: functionOwner, ReplicaSet: map[string]string{fv1.FUNCTION_UID: string(fix.FunctionUID), templateHashLabel: "old"},
		}}},
		{"rescued, while its successor starts", func(n *fix.Tenant) {
			raiseTimeout(n, fix.Detached)
			n.AddReplicaPod("b", fix.StartingFor(time.Second))
		}, nil},
		{"rescued, once its successor is ready", func(n *fix.Tenant) {
			raiseTimeout(n, fix.Detached)
			n.AddReplicaPod("b")
		}, retireA},
		{"two rescued, where one is lacking", func(n *fix.Tenant) {
			raiseTimeout(n, fix.Detached)
			n.AddReplicaPod("b", fix.Detached)
		}, actions{action.DrainPod{Pod: b, From: podstate.Serving}, action.UnpublishPod{Pod: b}}},
		{"rescued, and its function deleted", func(n *fix.Tenant) {
			n.AddReplicaPod("a", fix.Detached)
			n.DeleteFunction()
		}, retireA},
	})
}

func TestThePodsOfAHaltedFunction(t *testing.T) {
	halted := func(paused bool, replicas int32, edit fix.Edit) func(n *fix.Tenant) {
		return func(n *fix.Tenant) {
			n.AddReplicaPod("a", edit)
			deployment := n.WantedDeployment()
			deployment.Spec.Paused = paused
			n.AddDeployment(deployment, replicas)
			n.Expose(true)
		}
	}
	used := func(given func(n *fix.Tenant)) func(n *fix.Tenant) {
		return func(n *fix.Tenant) {
			given(n)
			n.Store.Functions.MarkActive(fix.FunctionUID, fix.Now)
		}
	}
	check(t, fv1.ExecutorTypeContainer, planFunction, []row{
		{"stay attached while their Deployment would replace them", halted(false, 1, fix.OfReplicaSet("old")), nil},
		{"are rescued once it is paused", halted(true, 1, fix.OfReplicaSet("old")), actions{action.RescuePod{
			Pod: a, Owners: functionOwner, ReplicaSet: map[string]string{fv1.FUNCTION_UID: string(fix.FunctionUID), templateHashLabel: "old"},
		}}},
		{"serve on while they are used", used(halted(false, 0, fix.Detached)), actions{requeue(60 * time.Second)}},
		{"and go when the function is idle", halted(false, 0, fix.Detached), retireA},
	})
}

func TestThePodsOfAPool(t *testing.T) {
	deleteGeneric := actions{action.DeletePod{Pod: a, From: podstate.Generic}}
	check(t, fv1.ExecutorTypePoolmgr, planPool, []row{
		{"ready", func(n *fix.Tenant) { n.AddGenericPod("a") }, nil},
		{"never ready", func(n *fix.Tenant) { n.AddGenericPod("a", fix.CannotPull) }, nil},
		{"evicted", func(n *fix.Tenant) { n.AddGenericPod("a", fix.Evicted) }, deleteGeneric},
		{"unready for a moment", func(n *fix.Tenant) { n.AddGenericPod("a", fix.UnreadyFor(time.Second)) }, actions{requeue(4 * time.Second)}},
		{"unready for long", func(n *fix.Tenant) { n.AddGenericPod("a", fix.UnreadyFor(5*time.Second)) }, deleteGeneric},
		{"unready, but claimed", func(n *fix.Tenant) {
			n.AddGenericPod("a", fix.UnreadyFor(time.Minute))
			n.Store.Pods.Claim("a", fix.Now)
		}, nil},
		{"a shared one that is unready may still have calls", func(n *fix.Tenant) {
			n.MakeInfinite()
			n.AddSharedPod("a", fix.UnreadyFor(time.Minute))
		}, actions{action.DrainPod{Pod: a, From: podstate.Serving}, action.DetachPod{Pod: a, Owners: environmentOwner}}},
		{"a shared one in a rollout", func(n *fix.Tenant) {
			n.MakeInfinite()
			n.AddSharedPod("a", fix.OfReplicaSet("old"))
			n.AddGenericPod("b", fix.OfReplicaSet("new"))
		}, actions{action.RescuePod{
			Pod: a, Owners: environmentOwner, ReplicaSet: map[string]string{fv1.ENVIRONMENT_UID: string(fix.EnvironmentUID), templateHashLabel: "old"},
		}}},
		{"a rescued one whose environment is deleted", func(n *fix.Tenant) {
			n.MakeInfinite()
			n.AddSharedPod("a", fix.Detached)
			n.DeleteEnvironment()
		}, retireA},
	})
}
