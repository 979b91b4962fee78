package functions

import (
	"context"
	"slices"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// reportInterval is how often routers report.
	reportInterval = time.Second
	// quietPeriod is how long the reports must leave a pod out before it counts as unused.
	quietPeriod = 3 * time.Second
	// takeOverPeriod lets routers find a new leader before it takes their silence for idleness.
	takeOverPeriod = 10 * time.Second
)

// specializedPods are the function's poolmgr pods, oldest first. It needs the lock.
func (t *tenant) specializedPods(function types.UID) []*pod {
	return slices.DeleteFunc(t.pods.of(function), func(p *pod) bool { return !p.pooled() })
}

func (p *pod) pooled() bool { return p.Labels[fv1.EXECUTOR_TYPE] == string(fv1.ExecutorTypePoolmgr) }

// outdated reports whether the pod must give way to the version. As a rule it need not while that
// cannot start. It needs the lock.
func (t *tenant) outdated(p *pod, revision string, v version) bool {
	environment, stamped := p.Annotations[objects.EnvironmentAnnotation]
	switch {
	case t.environments[types.UID(p.Labels[fv1.ENVIRONMENT_UID])] == nil, !pooled(v.fn):
		return true
	case v.problem != nil:
		return fnspec.NewestOnly(v.fn) && p.endpoint(v.fn.UID).Generation != v.fn.Generation
	case !stamped:
		// Stock Fission made it.
		return p.Labels[fv1.FUNCTION_GENERATION] != strconv.FormatInt(v.fn.Generation, 10)
	default:
		superseded := environment != v.env.hash || p.Annotations[wellknown.CredentialsAnnotation] != v.credentials
		return revision != v.revision || superseded && t.rolledOut(v.env, v.credentials)
	}
}

// planSpecializedPods labels the pods that have begun to serve, and retires those that are outdated, idle,
// dead or over the profile's limit. Retiring takes two steps, so that no request is cut off:
// the label goes, and once the pod is quiet, it does.
func (t *tenant) planSpecializedPods(todo *plan, f *function, v version) {
	pods := t.specializedPods(f.UID)
	slices.SortStableFunc(pods, func(a, b *pod) int { return b.lastUsed.Compare(a.lastUsed) })
	retain, idle := f.Spec.RetainPods, idleTimeout(v.fn)
	// The pods of an earlier Environment stay for as long as the present one has given none that works.
	if len(pods) > 0 && (v.env == nil || t.rolledOut(v.env, v.credentials)) && t.sleeps(todo, nil) {
		retain, idle = 0, quietPeriod
	}
	if v.problem != nil {
		// No other pod could take the last one's place.
		retain = max(retain, 1)
	}

	room := int(t.podLimit)
	for _, p := range pods {
		p.callLimit = max(p.callLimit, fnspec.CallLimit(v.fn))
		switch {
		case p.handingOver, p.state == deleted, p.DeletionTimestamp != nil:
			continue
		case claimOf(p.Pod) != nil && p.state != broken:
			claimed := p.Pod
			todo.do(func(ctx context.Context) error { return t.handOver(ctx, claimed, v.fn) })
			continue
		case p.state == starting:
			continue
		case p.state == broken, podstatus.Ended(p.Pod), podstatus.RuntimeRestarted(p.Pod),
			t.policy.Ends(p.Annotations, t.verdictOn(p.Labels[fv1.ENVIRONMENT_UID])):
			t.deletePod(todo, p)
			continue
		case p.state == asLabelled && !p.labelledServed(), t.outdated(p, p.Annotations[objects.RevisionAnnotation], v):
			p.state = draining
		case p.state == draining:
		case room <= 0, staysUnready(todo, p, servingUnreadyTimeout):
			p.state = draining
		case retain > 0 && p.serves():
			retain--
		default:
			if left := t.untilUnused(p.lastUsed, idle); left > 0 {
				todo.revisit(left)
			} else if p.leases == 0 {
				p.state = draining
			}
		}

		if p.state == draining {
			t.drain(todo, p)
		} else {
			room--
			t.label(todo, p, v)
		}
	}
}

// untilUnused is how much longer something that was last used then must stay unused to have been so for the period.
func (t *tenant) untilUnused(lastUsed time.Time, period time.Duration) time.Duration {
	return max(time.Until(lastUsed.Add(period)), time.Until(t.added.Add(takeOverPeriod)))
}

// label shows a pod to the routers, and stamps one that stock Fission made with what it is taken to run.
func (t *tenant) label(todo *plan, p *pod, v version) {
	name, uid := p.Name, p.UID
	_, stamped := p.Annotations[objects.EnvironmentAnnotation]
	switch {
	case p.state == loaded && p.labelledServed():
		p.state = asLabelled
	case p.state == loaded && !v.fn.Spec.OnceOnly:
		todo.do(func(ctx context.Context) error {
			return t.patchPod(ctx, name, uid, map[string]any{fv1.SERVED_LABEL: fv1.SERVED_VALUE}, nil)
		})
	case !stamped && v.problem == nil:
		stamp := map[string]any{
			objects.RevisionAnnotation:      v.revision,
			objects.EnvironmentAnnotation:   v.env.hash,
			wellknown.CredentialsAnnotation: v.credentials,
		}
		todo.do(func(ctx context.Context) error { return t.patchPod(ctx, name, uid, nil, stamp) })
	}
}

// drain takes a pod from the routers, and deletes it once it has no call left.
func (t *tenant) drain(todo *plan, p *pod) {
	if p.labelledServed() {
		p.drainBegan = time.Time{}
		name, uid := p.Name, p.UID
		todo.do(func(ctx context.Context) error {
			return t.patchPod(ctx, name, uid, map[string]any{fv1.SERVED_LABEL: nil}, nil)
		})
		return
	}
	if p.drainBegan.IsZero() {
		p.drainBegan = time.Now()
	}
	if left := t.untilDrained(p); left > 0 {
		todo.revisit(left)
		return
	}
	if f := t.functions[ownerOf(p)]; f != nil && p.pooled() && !p.specialized.IsZero() {
		t.Metrics.running.WithLabelValues(f.Namespace, f.Name).Observe(p.lastUsed.Sub(p.specialized).Seconds())
	}
	t.deletePod(todo, p)
}

// untilDrained returns when to ask again, or 0 if the draining pod can go.
func (t *tenant) untilDrained(p *pod) time.Duration {
	now := time.Now()
	// Routers may send it calls until their watches have shown that its label is gone.
	lastCall := p.drainBegan.Add(watchLag)
	if p.stuck && now.After(lastCall.Add(p.callLimit)) {
		// All that is left on it is WebSockets and streams, which would keep it for good.
		return 0
	}
	if p.lastUsed.After(lastCall) {
		lastCall = p.lastUsed
	}
	if left := max(t.untilUnused(p.lastUsed, quietPeriod), t.untilUnused(p.drainBegan, quietPeriod)); left > 0 {
		return left
	}
	// While a router is not heard from, only the timeout proves that its calls are over.
	if p.leases > 0 || !t.reports.cover(lastCall, now) && now.Before(lastCall.Add(p.callLimit)) {
		return reportInterval
	}
	return 0
}
