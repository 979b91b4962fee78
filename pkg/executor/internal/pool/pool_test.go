package pool

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

type actions = []action.Action

func epoch(n *fix.Tenant) int { return n.PoolSnapshot().Environment.Validation.Epoch }

// ensure is the write of the pool as it should be, with that many pods.
func ensure(n *fix.Tenant, current *appsv1.Deployment, replicas int32) action.EnsurePool {
	wanted := n.WantedPool()
	wanted.Spec.Replicas = &replicas
	return action.EnsurePool{Environment: fix.EnvironmentUID, Epoch: epoch(n), Deployment: action.Change[*appsv1.Deployment]{Current: current, Wanted: wanted}}
}

func health(h podstate.PoolHealth) action.Action {
	return action.SetPoolHealth{Environment: fix.EnvironmentUID, Health: h}
}

func invalid(n *fix.Tenant, err error) action.Action {
	result := podstate.Validation{Epoch: epoch(n), Problem: problem.Invalid(err), BuildError: err}
	return action.SetPoolValidation{Environment: fix.EnvironmentUID, Result: result}
}

func resize(n *fix.Tenant, size int) {
	n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Poolsize = size })
}

func setPolicy(n *fix.Tenant, given profile.Profile) {
	n.EditProfile(func(p *podstate.Profile) { p.Policy = fix.Policy(given) })
}

// Each row sets its tenant up, and returns the exact plan.
func TestPlan(t *testing.T) {
	validating := health(podstate.PoolHealth{Problem: *problem.Validating()})
	rolledOut := health(podstate.PoolHealth{RolledOut: true})
	pod := fix.Ref("a")

	for name, row := range map[string]func(n *fix.Tenant) actions{
		"a pool is made": func(n *fix.Tenant) actions { return actions{ensure(n, nil, 3)} },
		"and resized": func(n *fix.Tenant) actions {
			current := n.AddDeployment(n.WantedPool(), 3)
			resize(n, 2)
			return actions{validating, ensure(n, current, 2)}
		},
		"within the profile's limit": func(n *fix.Tenant) actions {
			n.EditProfile(func(p *podstate.Profile) { p.PodLimit = 1 })
			return actions{ensure(n, nil, 1)}
		},
		"none before the tenant is provisioned": func(n *fix.Tenant) actions {
			n.Credentials = ""
			return nil
		},
		"that of a deleted environment goes": func(n *fix.Tenant) actions {
			current := n.AddDeployment(n.WantedPool(), 3)
			n.DeleteEnvironment()
			return actions{action.DeleteObject{Object: current}}
		},
		"once": func(n *fix.Tenant) actions {
			n.AddDeployment(n.WantedPool(), 3).DeletionTimestamp = new(metav1.NewTime(fix.Now))
			n.DeleteEnvironment()
			return nil
		},
		"another's pool is adopted under its name": func(n *fix.Tenant) actions {
			stock := n.WantedPool()
			stock.Name = "stock"
			delete(stock.Spec.Selector.MatchLabels, fv1.MANAGED)
			write := ensure(n, n.AddDeployment(stock, 3), 3)
			write.Deployment.Wanted.Name = "stock"
			write.Deployment.Wanted.Spec.Selector = stock.Spec.Selector
			return actions{write}
		},
		"or replaced if its selector does not fit": func(n *fix.Tenant) actions {
			stock := n.WantedPool()
			stock.Spec.Selector.MatchLabels["instance"] = "1"
			return actions{action.DeleteObject{Object: n.AddDeployment(stock, 3)}, ensure(n, nil, 3)}
		},

		"an empty pool is only tried": func(n *fix.Tenant) actions {
			resize(n, 0)
			return actions{validating, action.DryRunPool{Environment: fix.EnvironmentUID, Epoch: epoch(n), Generation: 2, Deployment: n.WantedPool()}}
		},
		"once for each generation": func(n *fix.Tenant) actions {
			resize(n, 0)
			n.Store.Environments.SetDryRunGeneration(fix.EnvironmentUID, 2)
			n.ValidatePool(nil)
			return actions{rolledOut}
		},
		"and not again by a new leader": func(n *fix.Tenant) actions {
			resize(n, 0)
			n.Environment.Status.Conditions = []metav1.Condition{{Type: objects.ReadyCondition, Status: metav1.ConditionTrue, ObservedGeneration: 2}}
			return actions{validating, action.SetPoolValidation{Environment: fix.EnvironmentUID, Result: podstate.Validation{Epoch: epoch(n)}}}
		},
		"one that exists is scaled to zero": func(n *fix.Tenant) actions {
			current := n.AddDeployment(n.WantedPool(), 3)
			resize(n, 0)
			return actions{validating, ensure(n, current, 0)}
		},

		"functions hear of the first pod": func(n *fix.Tenant) actions {
			n.AddGenericPod("a")
			return actions{rolledOut, ensure(n, nil, 3)}
		},
		"but not of each further one": func(n *fix.Tenant) actions {
			n.AddGenericPod("a")
			n.Store.Environments.SetHealth(fix.EnvironmentUID, podstate.PoolHealth{RolledOut: true})
			n.AddGenericPod("b", fix.CannotPull)
			return actions{ensure(n, nil, 3)}
		},
		"they hear of a pool that cannot start": func(n *fix.Tenant) actions {
			n.AddGenericPod("a", fix.CannotPull)
			return actions{health(podstate.PoolHealth{Problem: *problem.OfPod(n.PoolSnapshot().Pods[0].Pod)}), ensure(n, nil, 3)}
		},

		"a spec that breaks the policy leaves the running pool": func(n *fix.Tenant) actions {
			n.AddDeployment(n.WantedPool(), 3)
			n.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.PodSpec = &corev1.PodSpec{NodeName: "control-plane"} })
			_, err := n.Objects.Pool(n.Environment, n.Credentials, podpolicy.Policy{})
			return actions{validating, invalid(n, err)}
		},
		"so does an unknown profile": func(n *fix.Tenant) actions {
			n.AddDeployment(n.WantedPool(), 3)
			setPolicy(n, profile.Profile{Unknown: true, RuntimeClassName: "sandbox"})
			return actions{validating, invalid(n, podpolicy.ErrUnknownProfile)}
		},
		"a stricter policy ends the pool at once": func(n *fix.Tenant) actions {
			current := n.AddDeployment(n.WantedPool(), 3)
			n.AddGenericPod("a")
			setPolicy(n, profile.Profile{RuntimeClassName: "sandbox"})
			return actions{validating, action.DeleteObject{Object: current}, action.DeletePod{Pod: pod, From: podstate.Generic}, ensure(n, nil, 3)}
		},
		"even before the tenant is provisioned": func(n *fix.Tenant) actions {
			current := n.AddDeployment(n.WantedPool(), 3)
			setPolicy(n, profile.Profile{RuntimeClassName: "sandbox"})
			n.Credentials = ""
			return actions{action.DeleteObject{Object: current}}
		},

		"a tenant in use is looked at when it would be idle": func(n *fix.Tenant) actions {
			n.SetIdleTime(time.Minute)
			n.Store.Functions.MarkActive(fix.FunctionUID, fix.Ago(20*time.Second))
			return actions{ensure(n, nil, 3), action.Requeue{After: 40 * time.Second}}
		},
		"an idle tenant's pool sleeps": func(n *fix.Tenant) actions {
			current := n.AddDeployment(n.WantedPool(), 3)
			n.SetIdleTime(time.Minute)
			return actions{action.Sleep{Deployment: current}, ensure(n, current, 0)}
		},
		"and sleeps on under a new leader": func(n *fix.Tenant) actions {
			current := n.AddDeployment(n.WantedPool(), 0)
			n.SetIdleTime(24 * time.Hour)
			return actions{action.Sleep{Deployment: current}, ensure(n, current, 0)}
		},
		"a shared pod sleeps once the routers have reported": func(n *fix.Tenant) actions {
			n.MakeInfinite()
			current := n.AddDeployment(n.WantedPool(), 1)
			n.AddSharedPod("a")
			n.SetIdleTime(time.Minute)
			n.ReportUntil(fix.Ago(3 * time.Second))
			return actions{rolledOut, action.Sleep{Deployment: current}, ensure(n, current, 0)}
		},
		"and not while they are silent": func(n *fix.Tenant) actions {
			n.MakeInfinite()
			current := n.AddDeployment(n.WantedPool(), 1)
			n.AddSharedPod("a")
			n.SetIdleTime(time.Minute)
			n.ReportUntil(fix.Ago(4 * time.Second))
			return actions{rolledOut, action.Sleep{Deployment: current}, ensure(n, current, 1), action.Requeue{After: 3 * time.Second}}
		},

		"a shared pod that lost its code goes": func(n *fix.Tenant) actions {
			n.MakeInfinite()
			n.AddSharedPod("a", fix.Restarted)
			return actions{action.DeletePod{Pod: pod, From: podstate.Serving}, rolledOut, ensure(n, nil, 1)}
		},
		"a deleted function is unloaded": func(n *fix.Tenant) actions {
			n.MakeInfinite()
			n.AddSharedPod("a", func(pod *corev1.Pod) { pod.Annotations[objects.LoadedAnnotation("deleted")] = "1/revision" })
			return actions{action.UnloadFunction{Pod: pod, Function: "deleted"}, rolledOut, ensure(n, nil, 1)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := fix.New(t, fv1.ExecutorTypePoolmgr)
			want := row(n)
			assert.Equal(t, want, Plan(n.PoolSnapshot(), fix.Now))
		})
	}
}
