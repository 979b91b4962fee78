package podstate

import (
	"cmp"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// Function is a Function, and what we know of it besides. The object is shared and must not be changed.
type Function struct {
	*fv1.Function
	// LastActive is when a router last used or wanted a pod, or else when the function or its Deployment appeared.
	LastActive time.Time
	// LastCalled is like LastActive, but only routers set it.
	LastCalled time.Time
	// Waiters counts the requests that wait for a pod.
	Waiters int
	// Failure is the last start that went wrong. It stays until one succeeds.
	Failure *Failure
	// MemoryKill is the last that a pod of this generation suffered, if this leader has seen one.
	MemoryKill *MemoryKill

	// The rest concerns the function's own Deployment.

	Validation Validation
	// Template is the revision annotation that the Deployment's pods should have.
	Template string
	// Waking is set while a cold start lets the Deployment come up from zero.
	Waking bool
	// Rested is set once the idle Deployment has been seen at its minimum, and until the function is used again.
	Rested bool

	// podFaults counts the starts in a row that failed because of their pod.
	podFaults int
}

// Failure is a start of a revision that went wrong.
type Failure struct {
	Problem  *problem.Problem
	Revision string
	// Count is how many starts have failed in a row.
	Count int
	// Until holds further starts back, so that broken code does not use up the pool.
	Until time.Time
}

// MemoryKill is the end of a pod's runtime for lack of memory.
type MemoryKill struct {
	Pod     string
	At      time.Time
	Message string
}

// Validation is the result of trying to build and write an owner's Deployment.
type Validation struct {
	// Epoch counts the changes of what the Deployment is made from. A result holds only for the epoch that it was found in.
	Epoch int
	// Problem says why the Deployment cannot be written.
	Problem *problem.Problem
	// BuildError is set if the problem arose before the API server was asked. Then no pod at all can be made of the spec.
	BuildError error
}

// FailureOf returns the failure if it concerns that revision.
func (f *Function) FailureOf(revision string) *Failure {
	if f.Failure != nil && f.Failure.Revision == revision {
		return f.Failure
	}
	return nil
}

// revalidate follows a change of anything that the function's Deployment is made from.
func (f *Function) revalidate() {
	next := Validation{Epoch: f.Validation.Epoch + 1}
	if f.Validation.Problem != nil {
		next.Problem = problem.Validating()
	}
	f.Validation = next
}

// Functions is the part of a [Store] that holds the Functions. Its methods do nothing for one that is gone.
type Functions struct {
	store *Store
	byUID map[types.UID]*Function
	// awaited holds those that have waiters.
	awaited map[types.UID]*Function
}

// Get returns the Function, or nil.
func (fs *Functions) Get(uid types.UID) (fn *fv1.Function) {
	fs.update(uid, func(f *Function) { fn = f.Function })
	return fn
}

// Changed takes an event of the watch.
func (fs *Functions) Changed(before, after *fv1.Function, now time.Time) {
	fs.store.mu.Lock()
	defer fs.store.mu.Unlock()
	uid := cmp.Or(after, before).UID
	f := fs.byUID[uid]
	switch {
	case after == nil:
		if fs.awaited[uid] != nil {
			// Its waiters have kept the tenant awake until now.
			fs.store.useLocked(now)
		}
		delete(fs.byUID, uid)
		delete(fs.awaited, uid)
	case f == nil:
		fs.byUID[uid] = &Function{Function: after, LastActive: now}
		fs.store.noteDeployLocked(now)
	default:
		if f.Generation != after.Generation {
			fs.store.noteDeployLocked(now)
			f.revalidate()
			f.MemoryKill = nil
		}
		f.Function = after
	}
	fs.store.cfg.Listener.Wake(uid)
	fs.store.cfg.Listener.QueueFunction(uid)
}

// Queue asks for a new plan for the functions that are concerned by a change of something that they refer to.
func (fs *Functions) Queue(concerned func(*fv1.Function) bool) {
	fs.store.mu.Lock()
	defer fs.store.mu.Unlock()
	fs.queueLocked(concerned)
}

// MarkActive takes a router's word that the function has had requests.
func (fs *Functions) MarkActive(uid types.UID, now time.Time) {
	fs.update(uid, func(f *Function) { fs.markActiveLocked(f, now) })
}

// AddWaiter counts a request that waits for a pod. While it does, neither the function nor the tenant is idle.
func (fs *Functions) AddWaiter(uid types.UID, now time.Time) {
	fs.update(uid, func(f *Function) {
		f.Waiters++
		fs.awaited[uid] = f
		fs.markActiveLocked(f, now)
		if !revision.Pooled(f.Function) {
			// A write of its Deployment that failed is tried again now, and not when its back-off is over.
			fs.store.cfg.Listener.QueueFunction(uid)
		}
	})
}

// RemoveWaiter undoes [Functions.AddWaiter]. The function's idle time begins now.
func (fs *Functions) RemoveWaiter(uid types.UID, now time.Time) {
	fs.update(uid, func(f *Function) {
		f.Waiters = max(f.Waiters-1, 0)
		fs.markActiveLocked(f, now)
		if f.Waiters > 0 {
			return
		}
		delete(fs.awaited, uid)
		if !revision.Pooled(f.Function) {
			// No scale-down is planned while there are waiters.
			fs.store.cfg.Listener.QueueFunction(uid)
		}
	})
}

// SetWaking says whether the function's Deployment may be scaled up from zero.
func (fs *Functions) SetWaking(uid types.UID, waking bool) {
	fs.update(uid, func(f *Function) {
		f.Waking = waking
		if waking {
			fs.store.cfg.Listener.QueueFunction(uid)
		}
	})
}

// MarkRested sets Rested, and reports whether it could: the function must not have been used since lastActive.
func (fs *Functions) MarkRested(uid types.UID, lastActive time.Time) (marked bool) {
	fs.update(uid, func(f *Function) {
		marked = f.Waiters == 0 && !f.LastActive.After(lastActive)
		f.Rested = f.Rested || marked
	})
	return marked
}

// ResetIdleTime counts the function's idle time from now, without taking that for a call.
func (fs *Functions) ResetIdleTime(uid types.UID, now time.Time) {
	fs.update(uid, func(f *Function) {
		f.LastActive = now
		f.Rested = false
	})
}

// SetTemplate sets [Function.Template].
func (fs *Functions) SetTemplate(uid types.UID, template string) {
	fs.update(uid, func(f *Function) { f.Template = template })
}

// SetValidation records the result, unless its epoch is over. The function is then queued already.
func (fs *Functions) SetValidation(uid types.UID, result Validation) {
	fs.update(uid, func(f *Function) {
		if result.Epoch == f.Validation.Epoch {
			f.Validation = result
			fs.store.cfg.Listener.Wake(uid)
		}
	})
}

// RecordFailure notes that a start of the revision has failed, and holds further ones back for a while.
func (fs *Functions) RecordFailure(uid types.UID, revision string, cause *problem.Problem, now time.Time) {
	delays := backoff.Exponential{Initial: fs.store.cfg.Timings.FailureBackoff, Max: fs.store.cfg.Timings.MaxFailureBackoff}
	fs.update(uid, func(f *Function) {
		count := 1
		if last := f.FailureOf(revision); last != nil {
			count += last.Count
		}
		f.Failure = &Failure{Problem: cause, Revision: revision, Count: count, Until: now.Add(delays.Delay(count))}
		fs.store.cfg.Listener.Wake(uid)
	})
}

// RecordPodFault notes that a pod did not load the function, and returns how many in a row have not.
func (fs *Functions) RecordPodFault(uid types.UID) (inARow int) {
	fs.update(uid, func(f *Function) {
		f.podFaults++
		inARow = f.podFaults
	})
	return inARow
}

// ClearFailure notes that a start has succeeded.
func (fs *Functions) ClearFailure(uid types.UID) {
	fs.update(uid, func(f *Function) {
		f.Failure = nil
		f.podFaults = 0
	})
}

// update runs edit with the lock held, if the function exists.
func (fs *Functions) update(uid types.UID, edit func(*Function)) {
	fs.store.mu.Lock()
	defer fs.store.mu.Unlock()
	if f := fs.byUID[uid]; f != nil {
		edit(f)
	}
}

func (fs *Functions) markActiveLocked(f *Function, now time.Time) {
	if now.After(f.LastActive) {
		f.LastActive = now
	}
	f.LastCalled = now
	fs.store.useLocked(now)
	if f.Rested {
		f.Rested = false
		fs.store.cfg.Listener.QueueFunction(f.UID)
	}
}

// noteMemoryKillLocked looks at each version of a pod, since the one that shows the kill may be gone before the next plan.
func (fs *Functions) noteMemoryKillLocked(p Pod, before *corev1.Pod) {
	at, killed := podstatus.KilledForMemory(p.Pod)
	if !killed {
		return
	}
	if before != nil {
		if known, _ := podstatus.KilledForMemory(before); known.Equal(at) {
			return
		}
	}
	for uid, f := range fs.byUID {
		if (uid == OwnerOf(p) || p.Holds(uid)) && f.runsIn(p) {
			f.MemoryKill = &MemoryKill{Pod: p.Name, At: at, Message: podstatus.OutOfMemory(p.Pod)}
			fs.store.cfg.Listener.QueueFunction(uid)
		}
	}
}

// runsIn reports whether one of the function's pods has its present spec, and so its present limits.
func (f *Function) runsIn(p Pod) bool {
	generation, revision := p.Revision(f.UID)
	if p.Pooled() {
		// A pod that is still loading has no generation yet.
		return generation == 0 || generation == f.Generation
	}
	return f.Template == "" || revision == f.Template
}

// queueLocked asks for a new plan for the functions that are concerned, and wakes their waiters.
func (fs *Functions) queueLocked(concerned func(*fv1.Function) bool) {
	for uid, f := range fs.byUID {
		if !concerned(f.Function) {
			continue
		}
		fs.store.cfg.Listener.QueueFunction(uid)
		if f.Waiters > 0 {
			fs.store.cfg.Listener.Wake(uid)
		}
	}
}
