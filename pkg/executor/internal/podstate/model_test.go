package podstate_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
)

// order is the life of a pool's pod. The model knows no table: such a pod only ever moves forward in it.
var order = []podstate.Phase{podstate.Generic, podstate.Claimed, podstate.Serving, podstate.Draining, podstate.Deleting, podstate.Deleted}

// modelPod is what the store should know of one pod.
type modelPod struct {
	phase        podstate.Phase
	reservations int
	lastUsed     time.Time
	claims       int
	transferring bool
	// versions are those that the API server has had, and undelivered is the first that the watch has not shown.
	versions    []*corev1.Pod
	undelivered int
	// removed is set once the store has been told that the pod is gone.
	removed bool
}

func (p *modelPod) newest() *corev1.Pod { return p.versions[len(p.versions)-1] }
func (p *modelPod) owner() types.UID    { return podstate.OwnerOf(p.newest()) }
func (p *modelPod) published() bool     { return p.newest().Labels[fv1.SERVED_LABEL] != "" }

// machine plays all who use the store at once: the watch, which lags; cold starts; routers; and a planner, which acts on a
// snapshot of any age. Each exported method is one step.
type machine struct {
	tenant   *fix.Tenant
	store    *podstate.Pods
	template *corev1.Pod
	now      time.Time
	version  int
	pods     map[types.UID]*modelPod
	// snapshot is what the planner last saw, and seen what the last check did.
	snapshot []podstate.Pod
	seen     map[types.UID]podstate.Phase
	// reached collects the phases of all runs.
	reached map[podstate.Phase]bool
	// transfers counts those of all runs.
	transfers *int
}

func TestPodsFollowTheModel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	// A pod needs more steps than the default to get through its life.
	require.NoError(t, flag.Set("rapid.steps", "120"))
	reached := map[podstate.Phase]bool{}
	var transfers int
	rapid.Check(t, func(r *rapid.T) {
		n := fix.New(t, fv1.ExecutorTypePoolmgr)
		n.AddGenericPod("template")
		template, _ := n.Store.Pods.Get("template")
		n.Store.Pods.Remove("template")
		r.Repeat(rapid.StateMachineActions(&machine{
			tenant: n, store: &n.Store.Pods, template: template.Pod, now: fix.Now, reached: reached, transfers: &transfers,
			pods: map[types.UID]*modelPod{}, seen: map[types.UID]podstate.Phase{},
		}))
	})
	require.ElementsMatch(t, order, slices.Collect(maps.Keys(reached)), "the runs are too short to reach every phase")
	require.Positive(t, transfers)
}

// pick draws one of the pods, and lets a second pass.
func (m *machine) pick(t *rapid.T) (types.UID, *modelPod) {
	if len(m.pods) == 0 {
		t.Skip("no pod")
	}
	m.now = m.now.Add(time.Second)
	uid := rapid.SampledFrom(slices.Sorted(maps.Keys(m.pods))).Draw(t, "pod")
	return uid, m.pods[uid]
}

// write makes the pod's next version at the API server, and returns a copy.
func (m *machine) write(p *modelPod, base *corev1.Pod, edit func(*corev1.Pod)) *corev1.Pod {
	m.version++
	next := base.DeepCopy()
	next.ResourceVersion = strconv.Itoa(m.version)
	edit(next)
	p.versions = append(p.versions, next)
	return next.DeepCopy()
}

func (m *machine) Create(t *rapid.T) {
	if len(m.pods) == 3 {
		t.Skip("few pods have more races")
	}
	p := &modelPod{phase: podstate.Generic, lastUsed: m.now, undelivered: 1}
	object := m.write(p, m.template, func(pod *corev1.Pod) {
		pod.Name = fmt.Sprint("pod-", m.version)
		pod.UID = types.UID(pod.Name)
	})
	m.pods[object.UID] = p
	m.store.Changed(nil, object, m.now)
}

// Deliver has the watch show the next version, which we know from our own write and may have overtaken.
func (m *machine) Deliver(t *rapid.T) {
	uid, p := m.pick(t)
	switch {
	case p.undelivered < len(p.versions):
		m.store.Changed(p.versions[p.undelivered-1], p.versions[p.undelivered], m.now)
		p.undelivered++
	case p.removed:
		delete(m.pods, uid)
	case p.phase == podstate.Deleted || rapid.IntRange(0, 9).Draw(t, "deleted by another") == 9:
		m.store.Changed(p.newest(), nil, m.now)
		p.removed = true
	}
}

func (m *machine) Claim(t *rapid.T) {
	uid, p := m.pick(t)
	free := !p.removed && p.phase == podstate.Generic
	require.Equal(t, free, m.store.Claim(uid, m.now))
	if free {
		p.phase = podstate.Claimed
		p.claims++
		m.store.Written(m.write(p, p.newest(), func(pod *corev1.Pod) { maps.Copy(pod.Labels, objects.ClaimLabels(m.tenant.Function)) }), m.now)
	}
}

func (m *machine) Load(t *rapid.T) {
	uid, p := m.pick(t)
	m.store.Loaded(uid, m.now)
	if p.phase == podstate.Claimed {
		p.phase = podstate.Serving
		p.lastUsed = m.now
	}
}

// Relabel adds or removes the served label. The write may have been planned long ago, so the pod may be in any later phase.
func (m *machine) Relabel(t *rapid.T) {
	_, p := m.pick(t)
	if p.phase == podstate.Generic || p.phase == podstate.Claimed {
		t.Skip("nobody labels it")
	}
	if p.removed {
		// The answer to a write from before the deletion.
		m.store.Written(p.newest().DeepCopy(), m.now)
		return
	}
	if p.published() && p.phase == podstate.Serving {
		p.phase = podstate.Draining
	}
	m.store.Written(m.write(p, p.newest(), func(pod *corev1.Pod) {
		if p.published() {
			fix.Unpublished(pod)
		} else {
			pod.Labels[fv1.SERVED_LABEL] = fv1.SERVED_VALUE
		}
	}), m.now)
}

// Transfer begins to give the pod to the other of two functions, or ends that. The patch may or may not have succeeded.
func (m *machine) Transfer(t *rapid.T) {
	uid, p := m.pick(t)
	if !p.transferring {
		source := rapid.SampledFrom([]types.UID{fix.FunctionUID, fix.StandInUID}).Draw(t, "source")
		p.transferring = !p.removed && p.phase == podstate.Serving && p.owner() == source
		require.Equal(t, p.transferring, m.store.BeginTransfer(uid, source, m.now))
		if p.transferring {
			p.lastUsed = m.now
			require.False(t, m.store.BeginTransfer(uid, source, m.now), "one at a time")
		}
		return
	}
	if !p.removed && rapid.Bool().Draw(t, "patched") {
		other := map[types.UID]types.UID{fix.FunctionUID: fix.StandInUID, fix.StandInUID: fix.FunctionUID}[p.owner()]
		m.store.Written(m.write(p, p.newest(), func(pod *corev1.Pod) {
			pod.Labels[fv1.FUNCTION_UID] = string(other)
			pod.Labels[fv1.SERVED_LABEL] = fv1.SERVED_VALUE
		}), m.now)
		*m.transfers++
	}
	m.store.EndTransfer(uid, false)
	p.transferring = false
}

func (m *machine) HandOut(t *rapid.T) {
	_, p := m.pick(t)
	serves := !p.removed && p.phase == podstate.Serving
	require.Equal(t, serves, m.store.HandOut([]podstate.Pod{{Pod: p.newest()}}, m.now))
	if serves {
		p.lastUsed = m.now
	}
}

func (m *machine) Reserve(t *rapid.T) {
	uid, p := m.pick(t)
	last := rapid.Bool().Draw(t, "last")
	hasRoom := !p.removed && p.phase == podstate.Serving && p.reservations < 2
	require.Equal(t, hasRoom, m.store.Reserve(uid, 2, last, m.now))
	if !hasRoom {
		return
	}
	p.reservations++
	p.lastUsed = m.now
	if last {
		p.phase = podstate.Draining
	}
}

func (m *machine) Release(t *rapid.T) {
	uid, p := m.pick(t)
	if p.reservations == 0 {
		t.Skip("no reservation")
	}
	m.store.Release(uid, m.now)
	p.reservations--
	p.lastUsed = m.now
}

func (m *machine) Report(t *rapid.T) {
	uid, p := m.pick(t)
	switch rapid.IntRange(0, 9).Draw(t, "report") {
	case 8:
		m.store.MarkStuck(uid, m.now)
		if p.phase == podstate.Generic || p.phase == podstate.Serving {
			p.phase = podstate.Draining
		}
	case 9:
		m.store.Discard(uid, m.now)
		if p.phase != podstate.Deleted {
			p.phase = podstate.Deleting
		}
	default:
		m.store.MarkUsed([]types.UID{uid}, m.now)
		p.lastUsed = m.now
	}
}

func (m *machine) TakeSnapshot(*rapid.T) {
	m.snapshot = slices.Concat(m.tenant.PoolSnapshot().Pods, m.tenant.Snapshot().Pods, m.standInPods())
}

func (m *machine) standInPods() []podstate.Pod {
	return m.tenant.Store.Function(fix.StandInUID, fix.Now).Pods
}

// Retire acts on the snapshot. It must succeed exactly if nothing that the planner relied on has changed since.
func (m *machine) Retire(t *rapid.T) {
	if len(m.snapshot) == 0 {
		t.Skip("no snapshot")
	}
	seen := m.snapshot[rapid.IntRange(0, len(m.snapshot)-1).Draw(t, "pod")]
	move := podstate.Transition{Pod: seen.UID, Owner: podstate.OwnerOf(seen), From: seen.Phase, To: rapid.SampledFrom(order[3:]).Draw(t, "to")}
	p := m.pods[seen.UID]
	want := p != nil && !p.removed && p.phase == seen.Phase && p.owner() == move.Owner && !p.transferring
	if rapid.Bool().Draw(t, "only if unused") {
		move.UnusedSince = seen.LastUsed
		want = want && p.lastUsed.Equal(seen.LastUsed) && p.reservations == 0
	}
	switch move.To {
	case podstate.Draining:
		want = want && slices.Contains([]podstate.Phase{podstate.Generic, podstate.Serving, podstate.Draining}, p.phase)
	case podstate.Deleting:
		want = want && p.phase != podstate.Deleted
	default:
		want = want && (p.phase == podstate.Deleting || p.phase == podstate.Deleted)
	}
	require.Equal(t, want, m.store.Move(move, m.now))
	if want {
		p.phase = move.To
	}
}

// Check runs after each step.
func (m *machine) Check(t *rapid.T) {
	pool, function := m.tenant.PoolSnapshot(), m.tenant.Snapshot()
	listed := func(pods []podstate.Pod, uid types.UID) bool {
		return slices.ContainsFunc(pods, func(p podstate.Pod) bool { return p.UID == uid })
	}
	for uid, p := range m.pods {
		got, exists := m.store.Get(uid)
		require.Equal(t, !p.removed, exists, "a pod that has gone does not come back")
		require.Equal(t, exists && p.claims == 0, listed(pool.Pods, uid), "a pod is its pool's until it is claimed")
		require.Equal(t, exists && p.owner() == fix.FunctionUID, listed(function.Pods, uid), "and then its function's")
		require.Equal(t, exists && p.owner() == fix.StandInUID, listed(m.standInPods(), uid), "or that of the one that took it")
		if !exists {
			continue
		}
		require.Equal(t, []any{p.phase, p.reservations, p.lastUsed}, []any{got.Phase, got.Reservations, got.LastUsed})
		require.Equal(t, p.newest().ResourceVersion, got.ResourceVersion, "the watch has undone a write")
		require.LessOrEqual(t, p.claims, 1)
		require.GreaterOrEqual(t, slices.Index(order, got.Phase), slices.Index(order, m.seen[uid]), "a pod never goes back")
		require.Equal(t, got.Phase == podstate.Generic, listed(pool.Available(), uid))
		require.Equal(t, got.Phase == podstate.Serving, got.Serves())
		if got.Phase == podstate.Draining {
			require.Equal(t, p.published(), got.HiddenAt.IsZero(), "the drain's clock runs only while routers cannot see the pod")
		}
		m.seen[uid] = got.Phase
		m.reached[got.Phase] = true
	}
}
