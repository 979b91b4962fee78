package functions

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const (
	reasonAtCapacity = "AtCapacity"
	// capacityPatience lets the release of a caller's last lease overtake its next demand.
	capacityPatience = 250 * time.Millisecond

	probeTimeout = time.Second
	// suspectPause is how long a pod that a router could not reach, but that is kept, is not offered again.
	suspectPause = 250 * time.Millisecond
	// avoidTimeout is how long a demand's word holds that a pod is unresponsive. One that timed out has recovered, or
	// been reported as stuck, by then.
	avoidTimeout = 10 * time.Second
)

// Ensure meets the demand as executorapi.Client.Ensure describes.
func (e *Executor) Ensure(ctx context.Context, demand executorapi.PodRequest) (endpoints []podstatus.Endpoint, err error) {
	t, unknown := e.tenantOf(demand.Function)
	if unknown != nil {
		return nil, unknown
	}
	err = t.await(ctx, demand, false, func(f *function, v version, waited time.Duration) outcome {
		usable := t.usable(f, v)
		wanted := min(max(demand.Pods, 1), max(f.GetConcurrency(), 1), int(t.podLimit))
		result := t.grow(f, v, len(usable), wanted)

		offered := slices.DeleteFunc(slices.Clone(usable), func(p *pod) bool { return suspect(p, demand, waited) })
		if len(offered) < len(usable) {
			result.retryIn = suspectPause - waited
		}
		hasNews := slices.ContainsFunc(offered, func(p *pod) bool { return !slices.Contains(demand.Have, p.UID) })
		noMoreComing := len(usable) >= wanted || result.obstacle != nil || !pooled(v.fn) || v.shared()
		if !hasNews && (len(offered) == 0 || len(offered) < len(usable) || !noMoreComing) {
			return result
		}
		if !hasNews && pooled(v.fn) && demand.Pods > int(t.podLimit) && len(usable) >= int(t.podLimit) {
			// Routers know the function's own concurrency, but not this limit, and would wait for another pod.
			return outcome{obstacle: t.atPodLimit(0)}
		}
		for _, p := range offered {
			p.lastUsed = time.Now()
			endpoints = append(endpoints, p.endpoint(f.UID))
		}
		return outcome{done: true}
	})
	return endpoints, err
}

// Lease reserves room for one request, until release is called.
func (e *Executor) Lease(ctx context.Context, demand executorapi.PodRequest) (endpoint podstatus.Endpoint, release func(), err error) {
	t, unknown := e.tenantOf(demand.Function)
	if unknown != nil {
		return endpoint, nil, unknown
	}
	var leased *pod
	err = t.await(ctx, demand, true, func(f *function, v version, waited time.Duration) outcome {
		usable := t.usable(f, v)
		once, room := f.Spec.OnceOnly && pooled(v.fn) && !v.shared(), max(f.GetRequestPerPod(), 1)
		if once {
			usable = slices.DeleteFunc(usable, func(p *pod) bool { return p.labelledServed() })
		}
		// Pods that cannot take this request still count against the limit.
		taken := len(usable)
		usable = slices.DeleteFunc(usable, func(p *pod) bool { return avoided(p, demand, waited) })
		taken -= len(usable)
		if i := slices.IndexFunc(usable, func(p *pod) bool { return p.leases < room && !suspect(p, demand, waited) }); i >= 0 {
			leased, endpoint = usable[i], usable[i].endpoint(f.UID)
			leased.leases++
			leased.lastUsed = time.Now()
			if once {
				leased.state = draining
			}
			return outcome{done: true}
		}

		if v.shared() && taken > 0 {
			// The environment has no other pod until this one is replaced.
			return outcome{retryIn: avoidTimeout - waited}
		}
		limit := min(max(f.GetConcurrency(), 1), int(t.podLimit))
		if once {
			limit, room = int(t.podLimit), 1
			taken += len(slices.DeleteFunc(t.pods.of(f.UID), func(p *pod) bool { return p.leases == 0 }))
		}
		if len(usable)+taken >= limit {
			return outcome{obstacle: t.atCapacity(limit), retryIn: suspectPause - waited}
		}
		result := t.grow(f, v, len(usable), min(len(usable)+(f.leaseDemands-1)/room+1, limit-taken))
		result.retryIn = suspectPause - waited
		if result.retryIn <= 0 && len(demand.Unresponsive) > 0 {
			result.retryIn = avoidTimeout - waited
		}
		return result
	})
	return endpoint, func() {
		t.change(func() { leased.leases, leased.lastUsed = leased.leases-1, time.Now() })
		t.functionQueue.AddAfter(string(demand.Function.UID), quietPeriod)
	}, err
}

// atCapacity says that all of that many pods are busy. It needs the lock.
func (t *tenant) atCapacity(limit int) *problem {
	if limit == int(t.podLimit) {
		return t.atPodLimit(capacityPatience)
	}
	message := fmt.Sprintf("all %d pods that the function's concurrency allows are busy", limit)
	return &problem{reason: reasonAtCapacity, message: message, hint: message, patience: capacityPatience}
}

func (t *tenant) atPodLimit(patience time.Duration) *problem {
	message := fmt.Sprintf("all pods are busy, and the limit of %d for one function (the profile's functionPods) is reached", t.podLimit)
	return &problem{reason: reasonAtCapacity, message: message, hint: message, patience: patience}
}

func avoided(p *pod, demand executorapi.PodRequest, waited time.Duration) bool {
	return waited < avoidTimeout && slices.Contains(demand.Unresponsive, p.UID)
}

func suspect(p *pod, demand executorapi.PodRequest, waited time.Duration) bool {
	return waited < suspectPause && slices.Contains(demand.Failed, p.UID)
}

// usable returns the pods that may get the function's requests. It needs the lock.
func (t *tenant) usable(f *function, v version) []*pod {
	own := slices.DeleteFunc(t.pods.of(f.UID), func(p *pod) bool {
		if p.pooled() {
			return !p.serves() || t.outdated(p, p.Annotations[objects.RevisionAnnotation], v)
		}
		return !p.serves() || pooled(v.fn)
	})
	return append(own, slices.DeleteFunc(t.sharedPodsWith(f.UID), func(p *pod) bool {
		return !p.serves() || t.outdated(p, p.loadedRevision(f.UID), v)
	})...)
}

// grow starts pods until the function has the wanted number, and says what is in the way. It needs the lock.
func (t *tenant) grow(f *function, v version, have, wanted int) outcome {
	switch {
	case v.problem != nil:
		return outcome{obstacle: v.problem}
	case !pooled(v.fn):
		obstacle := t.deploymentProblem(f, v)
		if obstacle == nil && have == 0 && !f.waking && t.freeTurns() == 0 {
			obstacle = t.noTurn()
		}
		return outcome{obstacle: obstacle}
	case v.env.verdict != nil && !errors.Is(v.env.verdict, podpolicy.ErrUnknownProfile):
		return outcome{obstacle: invalid(v.env.verdict)}
	case have > 0 && v.shared():
		return outcome{}
	}
	failed := f.failureOf(v.revision)
	if failed != nil && time.Now().Before(failed.until) {
		if f.starts[v.revision] > 0 && have > 0 {
			return outcome{}
		}
		return outcome{obstacle: failed.problem}
	}
	if failed != nil {
		// One at a time, until one works again.
		wanted = min(wanted, have+1)
	}
	if lacking := wanted - have - f.starts[v.revision]; lacking > 0 {
		t.startPods(f, v, lacking, have+f.starts[v.revision] == 0)
	}
	if f.starts[v.revision] > 0 {
		return outcome{}
	}
	obstacle := t.poolProblem(v.env)
	if obstacle == nil && have == 0 && t.freeTurns() == 0 {
		obstacle = t.noTurn()
	}
	return outcome{obstacle: obstacle, starved: have == 0}
}

func (p *pod) endpoint(function types.UID) podstatus.Endpoint {
	generation, _, shared := strings.Cut(p.Annotations[loadedKey(function)], "/")
	if !shared {
		generation = p.Labels[fv1.FUNCTION_GENERATION]
	}
	number, _ := strconv.ParseInt(generation, 10, 64)
	return podstatus.Endpoint{Function: function, Generation: number, Pod: p.UID, Address: podstatus.Address(p.Pod)}
}

// verify condemns the pods that a router could not connect to, if we cannot either: the kubelet would take
// seconds to tell. Those of container functions are left to it, since they are as good after a restart.
func (t *tenant) verify(ctx context.Context, demand executorapi.PodRequest) {
	var probes sync.WaitGroup
	defer probes.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, uid := range demand.Failed {
		p := t.pods.byUID[uid]
		if p == nil || !p.serves() || p.Labels[fv1.EXECUTOR_TYPE] == string(fv1.ExecutorTypeContainer) {
			continue
		}
		object := p.Pod
		probes.Go(func() {
			connection, err := (&net.Dialer{Timeout: probeTimeout}).DialContext(ctx, "tcp", podstatus.Address(object))
			if err == nil {
				_ = connection.Close()
			} else if ctx.Err() == nil {
				t.handle.Do(func() {
					t.change(func() { p.state = max(p.state, broken) })
					reconcileOwners(t, object)
				})
			}
		})
	}
}
