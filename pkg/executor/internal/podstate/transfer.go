package podstate

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A transfer gives a serving pod to another function that would load the same. The pod stays in its phase, and keeps its
// calls and reservations.

// Transferable returns the pods of source that run exactly what a new pod of this function would. The least recently
// used come first, since they are the least likely to have a call.
func (s FunctionSnapshot) Transferable(source FunctionSnapshot) []Pod {
	if !s.keepsOwnPods() || !source.keepsOwnPods() || !s.Revision.LoadsAs(source.Revision) {
		return nil
	}
	pods := Filter(source.Pods, func(p Pod) bool {
		_, revision := p.Revision(source.Owner)
		return p.Specialized() && p.canBeTransferred() && revision == source.Revision.ID && s.Pool.isCurrent(p)
	})
	slices.SortStableFunc(pods, func(a, b Pod) int { return a.LastUsed.Compare(b.LastUsed) })
	return pods
}

// keepsOwnPods reports whether the function can start, in pods from a pool that serve it alone and more than once.
func (s FunctionSnapshot) keepsOwnPods() bool {
	return !s.Gone() && s.Revision.Problem == nil && s.Revision.Pooled() && !s.Revision.Shared() && !s.Function.Spec.OnceOnly
}

func (p Pod) canBeTransferred() bool { return p.Serves() && !p.Transferring && !p.TransferFailed }

// BeginTransfer keeps the planners and other transfers from a pod, and reports whether it still serves that function.
// The caller must call [Pods.EndTransfer], after [Pods.Written] if the pod has got its new labels.
func (ps *Pods) BeginTransfer(uid, source types.UID, now time.Time) bool {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	p := ps.byUID[uid]
	if p == nil || OwnerOf(p) != source || !p.canBeTransferred() {
		return false
	}
	p.Transferring = true
	p.use(now)
	return true
}

// EndTransfer leaves the pod to the function that has it now. With failed, it is not offered for a transfer again.
func (ps *Pods) EndTransfer(uid types.UID, failed bool) {
	ps.store.mu.Lock()
	defer ps.store.mu.Unlock()
	if p := ps.byUID[uid]; p != nil {
		p.Transferring = false
		p.TransferFailed = failed
		queueOwnersLocked(ps.store, p.Pod)
	}
}
