package coldstart

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

// summary is a decision with names in place of pods.
type summary struct {
	Offer, Starts []string
	LastRequest   bool
	Reason        reason.Reason
	AwaitsPool    bool
	RetryIn       time.Duration
}

// scene is a tenant, and the part of a situation that is not in its store. A request has just arrived.
type scene struct {
	*fix.Tenant
	situation
	starting int
}

type row struct {
	name  string
	given func(*scene)
	want  summary
}

func check(t *testing.T, executor fv1.ExecutorType, reserve bool, rows []row) {
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			s := &scene{Tenant: fix.New(t, executor), situation: situation{now: fix.Now, freeSlots: 10, progress: progress{reservers: 1}}}
			row.given(s)
			s.FunctionSnapshot = s.Snapshot()
			s.usable = s.Usable()
			s.transferable = s.Transferable()
			s.progress.starts = count(nil, s.Revision.ID, s.starting)

			next := s.decide(reserve)
			got := summary{LastRequest: next.lastRequest, AwaitsPool: next.awaitPool != "", RetryIn: max(next.retryIn, 0)}
			for _, p := range next.offer {
				got.Offer = append(got.Offer, p.Name)
			}
			for _, planned := range next.starts {
				name := map[startKind]string{claimPod: "claim ", createPod: "create", loadSharedPod: "load ", wakeDeployment: "wake", transferPod: "take "}[planned.kind]
				if planned.pod.Pod != nil {
					name += planned.pod.Name
				}
				got.Starts = append(got.Starts, name)
			}
			if next.problem != nil {
				got.Reason = next.problem.Reason
			}
			assert.Equal(t, row.want, got)
		})
	}
}

func (s *scene) fillPool() {
	for _, name := range []string{"x", "y", "z"} {
		s.AddGenericPod(name)
	}
}

// burst is a request for five pods from a full pool.
func (s *scene) burst() {
	s.fillPool()
	s.request.Pods = 5
}

// has gives the function a pod that the router knows.
func (s *scene) has(pod string) {
	s.AddSpecializedPod(pod)
	s.request.Have = append(s.request.Have, types.UID(pod))
}

func (s *scene) failedAt(then time.Time) {
	s.Store.Functions.RecordFailure(fix.FunctionUID, s.Snapshot().Revision.ID, problem.StartFailed(assert.AnError), then)
}

func list(names ...string) []string { return names }

func TestAStandInsPodsAreTakenFirst(t *testing.T) {
	proved := func(s *scene) {
		s.fillPool()
		s.AddStandIn(nil)
		s.AddStandInPod("a")
		s.AddStandInPod("b")
		s.Use("a", fix.Now)
	}
	and := func(more func(*scene)) func(*scene) {
		return func(s *scene) {
			proved(s)
			more(s)
		}
	}
	takeOne := summary{Starts: list("take b")}
	check(t, fv1.ExecutorTypePoolmgr, false, []row{
		{"the least recently used", proved, takeOne},
		{"without a slot", and(func(s *scene) { s.freeSlots = 0 }), takeOne},
		{"though a start has just failed", and(func(s *scene) { s.failedAt(fix.Now) }), takeOne},
		{"all for a burst", and(func(s *scene) { s.request.Pods = 5 }), summary{Starts: list("take b", "take a")}},
		{"none while a pod is on its way", and(func(s *scene) { s.starting = 1 }), summary{}},
		{"none while the function has enough", and(func(s *scene) { s.AddSpecializedPod("own") }), summary{Offer: list("own")}},
	})
	check(t, fv1.ExecutorTypePoolmgr, true, []row{
		{"for a reservation", proved, summary{Starts: list("take b"), RetryIn: 250 * time.Millisecond}},
	})
}

func TestWhatARequestStarts(t *testing.T) {
	claimOne := summary{Starts: list("claim x")}
	check(t, fv1.ExecutorTypePoolmgr, false, []row{
		{"the oldest generic pod", (*scene).fillPool, claimOne},
		{"none that is claimed, unready or of an earlier image", func(s *scene) {
			s.AddGenericPod("old")
			s.EditEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image = "node:2" })
			s.ValidatePool(nil)
			s.AddGenericPod("slow", fix.StartingFor(time.Second))
			s.AddGenericPod("taken")
			s.Store.Pods.Claim("taken", fix.Now)
		}, summary{AwaitsPool: true}},
		{"nothing while another request's start is under way", func(s *scene) {
			s.fillPool()
			s.starting = 1
		}, summary{}},
		{"a burst takes what there is", (*scene).burst, summary{Starts: list("claim x", "claim y", "claim z")}},
		{"within the function's concurrency", func(s *scene) {
			s.burst()
			s.EditFunction(func(fn *fv1.Function) { fn.Spec.Concurrency = 1 })
		}, claimOne},
		{"within the profile's pods", func(s *scene) {
			s.burst()
			s.EditProfile(func(p *podstate.Profile) { p.PodLimit = 1 })
		}, claimOne},
		{"within the profile's cold starts", func(s *scene) {
			s.burst()
			s.freeSlots = 1
		}, claimOne},
		{"and says so if there is no slot", func(s *scene) {
			s.burst()
			s.freeSlots = 0
		}, summary{Reason: reason.AtCapacity, AwaitsPool: true}},
		{"it leaves pods for functions that have none", func(s *scene) {
			s.burst()
			s.has("a")
			s.waitingForFirstPod = 2
		}, claimOne},
		{"but is one of them for its first", func(s *scene) {
			s.burst()
			s.waitingForFirstPod = 7
		}, claimOne},

		{"without a pool, three pods at a time", func(s *scene) {
			s.EditEnvironment(func(env *fv1.Environment) { env.Spec.Poolsize = 0 })
			s.request.Pods = 9
			s.starting = 1
		}, summary{Starts: list("create", "create")}},
		{"a pod of its own while the pool waits for a quota", func(s *scene) { s.AddDeployment(fix.QuotaRefuses(s.WantedPool()), 3) },
			summary{Starts: list("create")}},
		{"one load of a shared pod", func(s *scene) {
			s.MakeInfinite()
			s.burst()
		}, summary{Starts: list("load x")}},
		{"not of one that has lost its code", func(s *scene) {
			s.MakeInfinite()
			s.AddSharedPod("a", fix.Restarted)
		}, summary{AwaitsPool: true}},

		{"nothing just after a failure", func(s *scene) {
			s.burst()
			s.failedAt(fix.Now)
		}, summary{Reason: reason.SpecializationFailed}},
		{"then one pod at a time", func(s *scene) {
			s.burst()
			s.failedAt(fix.LongAgo)
		}, claimOne},
		{"a new revision is not held back", func(s *scene) {
			s.fillPool()
			s.failedAt(fix.Now)
			s.EditFunction(func(*fv1.Function) {})
		}, claimOne},
		{"nothing without its package", func(s *scene) {
			s.fillPool()
			clear(s.Packages)
		}, summary{Reason: reason.PackageNotFound}},
		{"nothing of an environment that breaks the policy", func(s *scene) {
			s.fillPool()
			s.ValidatePool(func(v *podstate.Validation) { v.BuildError = podpolicy.ErrRefused })
		}, summary{Reason: reason.PodRefused}},
		{"an unknown profile leaves the pool in use", func(s *scene) {
			s.fillPool()
			s.ValidatePool(func(v *podstate.Validation) { v.BuildError = podpolicy.ErrUnknownProfile })
		}, claimOne},
		{"a broken pool is named", func(s *scene) { s.AddGenericPod("x", fix.CannotPull) }, summary{Reason: reason.ImagePullFailed, AwaitsPool: true}},
	})
}

func TestWhenARequestIsAnswered(t *testing.T) {
	offerA := summary{Offer: list("a")}
	check(t, fv1.ExecutorTypePoolmgr, false, []row{
		{"with a pod that is new to the router", func(s *scene) { s.AddSpecializedPod("a") }, offerA},
		{"while more are started", func(s *scene) {
			s.AddSpecializedPod("a")
			s.AddGenericPod("x")
			s.request.Pods = 5
		}, summary{Offer: list("a"), Starts: list("claim x")}},
		{"with a known one, if that is enough", func(s *scene) { s.has("a") }, offerA},
		{"not while another is coming", func(s *scene) {
			s.has("a")
			s.request.Pods = 2
		}, summary{}},
		{"but if none can come", func(s *scene) {
			s.has("a")
			s.request.Pods = 2
			s.failedAt(fix.Now)
		}, offerA},
		{"the profile's limit, which routers do not know, is named", func(s *scene) {
			s.has("a")
			s.request.Pods = 2
			s.EditProfile(func(p *podstate.Profile) { p.PodLimit = 1 })
		}, summary{Reason: reason.AtCapacity}},
		{"not with an outdated pod", func(s *scene) {
			s.AddSpecializedPod("a")
			s.EditFunction(func(*fv1.Function) {})
		}, summary{AwaitsPool: true}},
		{"unless the new revision cannot start", func(s *scene) {
			s.AddSpecializedPod("a")
			s.EditFunction(func(*fv1.Function) {})
			clear(s.Packages)
		}, offerA},
		{"not at once with a pod that the router could not reach", func(s *scene) {
			s.AddSpecializedPod("a")
			s.request.Failed = []types.UID{"a"}
			s.waited = 50 * time.Millisecond
		}, summary{RetryIn: 200 * time.Millisecond}},
		{"but after a moment", func(s *scene) {
			s.AddSpecializedPod("a")
			s.request.Failed = []types.UID{"a"}
			s.waited = 250 * time.Millisecond
		}, offerA},
	})
}

func TestReservations(t *testing.T) {
	const again = 250 * time.Millisecond
	busy := func(s *scene, edit func(*fv1.Function)) {
		s.EditFunction(edit)
		s.fillPool()
		s.AddSpecializedPod("a")
		s.Store.Pods.Reserve("a", 1, false, fix.Now)
	}
	once := func(s *scene) {
		s.EditFunction(func(fn *fv1.Function) { fn.Spec.OnceOnly = true })
		s.Store.Pods.BeginCreate("a")
		s.AddSpecializedPod("a", fix.Unpublished)
		s.Store.Pods.Loaded("a", fix.Now)
	}
	check(t, fv1.ExecutorTypePoolmgr, true, []row{
		{"a pod with room", func(s *scene) { busy(s, func(fn *fv1.Function) { fn.Spec.RequestsPerPod = 2 }) }, summary{Offer: list("a")}},
		{"a full one starts another", func(s *scene) { busy(s, func(*fv1.Function) {}) }, summary{Starts: list("claim x"), RetryIn: again}},
		{"enough for all who wait", func(s *scene) {
			s.EditFunction(func(fn *fv1.Function) { fn.Spec.RequestsPerPod = 2 })
			s.fillPool()
			s.progress.reservers = 3
		}, summary{Starts: list("claim x", "claim y"), RetryIn: again}},
		{"up to the concurrency", func(s *scene) { busy(s, func(fn *fv1.Function) { fn.Spec.Concurrency = 1 }) },
			summary{Reason: reason.AtCapacity, RetryIn: again}},
		{"an unresponsive pod is avoided", func(s *scene) {
			s.fillPool()
			s.AddSpecializedPod("a")
			s.request.Unresponsive = []types.UID{"a"}
			s.waited = time.Second
		}, summary{Starts: list("claim x"), RetryIn: 9 * time.Second}},
		{"an unresponsive shared one is waited for", func(s *scene) {
			s.MakeInfinite()
			s.AddSharedPod("a")
			s.request.Unresponsive = []types.UID{"a"}
		}, summary{RetryIn: 10 * time.Second}},
		{"onceOnly takes a fresh pod for good", once, summary{Offer: list("a"), LastRequest: true}},
		{"and none that routers could see", func(s *scene) {
			s.EditFunction(func(fn *fv1.Function) { fn.Spec.OnceOnly = true })
			s.AddSpecializedPod("a")
		}, summary{AwaitsPool: true, RetryIn: again}},
		{"its busy pods count against the profile's limit", func(s *scene) {
			once(s)
			s.Store.Pods.Reserve("a", 1, true, fix.Now)
			s.EditProfile(func(p *podstate.Profile) { p.PodLimit = 1 })
		}, summary{Reason: reason.AtCapacity, RetryIn: again}},
	})
}

// The next attempt would end the waking, since a pod serves. That frees the slot, which wakes the request again.
func TestADeploymentIsNotWokenWhileAnUnresponsivePodStillServes(t *testing.T) {
	check(t, fv1.ExecutorTypeNewdeploy, true, []row{
		{"at zero replicas", func(s *scene) {
			s.AddDeployment(s.WantedDeployment(), 0)
			s.AddReplicaPod("a")
			s.request.Unresponsive = []types.UID{"a"}
			s.waited = time.Second
		}, summary{RetryIn: 9 * time.Second}},
	})
}

func TestARequestForADeployedFunction(t *testing.T) {
	check(t, fv1.ExecutorTypeNewdeploy, false, []row{
		{"wakes it from zero", func(s *scene) { s.AddDeployment(s.WantedDeployment(), 0) }, summary{Starts: list("wake")}},
		{"once", func(s *scene) {
			s.AddDeployment(s.WantedDeployment(), 0)
			s.progress.waking = true
			s.freeSlots = 0
		}, summary{}},
		{"if there is a slot", func(s *scene) {
			s.AddDeployment(s.WantedDeployment(), 0)
			s.freeSlots = 0
		}, summary{Reason: reason.AtCapacity}},
		{"needs none with a MinScale", func(s *scene) {
			s.EditFunction(func(fn *fv1.Function) { fn.Spec.InvokeStrategy.ExecutionStrategy.MinScale = 1 })
			s.AddDeployment(s.WantedDeployment(), 0)
		}, summary{}},
		{"waits for a pod that is starting", func(s *scene) { s.AddDeployment(s.WantedDeployment(), 1) }, summary{Reason: reason.Starting}},
		{"gets the pods that there are", func(s *scene) {
			s.AddReplicaPod("a")
			s.request.Have = []types.UID{"a"}
			s.request.Pods = 5
		}, summary{Offer: list("a")}},
	})
}
