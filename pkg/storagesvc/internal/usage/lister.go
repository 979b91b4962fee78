package usage

import (
	"context"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// After a list, the next waits for cooldownFactor times as long as it took, whoever asks.
	cooldownFactor = 4
	minCooldown    = 250 * time.Millisecond
	listTimeout    = 2 * time.Minute
	// listTTL is how long a list stays in memory for those who waited while it was made.
	listTTL = 10 * time.Second
)

// pacedLister lists the Packages of all namespaces for any number of callers, who share the lists. It is asked only
// about archives that have no owner yet, so it lists on demand instead of holding a watch on the whole cluster.
type pacedLister struct {
	packages Packages
	latest   atomic.Pointer[listing]
	// busy is a lock that a caller can stop waiting for. It is held while a list is made, and guards cooldownEnd.
	busy        chan struct{}
	cooldownEnd time.Time
}

type listing struct {
	begun      time.Time
	references references
}

func newPacedLister(packages Packages) *pacedLister {
	return &pacedLister{packages: packages, busy: make(chan struct{}, 1)}
}

// fresh returns the references of a list that began after the call.
func (l *pacedLister) fresh(ctx context.Context) (references, error) {
	asked := time.Now()
	select {
	case l.busy <- struct{}{}:
		defer func() { <-l.busy }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if known := l.latest.Load(); known != nil && known.begun.After(asked) {
		return known.references, nil
	}
	select {
	case <-time.After(time.Until(l.cooldownEnd)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	// Others wait for this list too, so a caller who leaves must not end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
	defer cancel()
	begun := time.Now()
	found, err := listReferences(ctx, l.packages, metav1.NamespaceAll)
	l.cooldownEnd = time.Now().Add(max(minCooldown, cooldownFactor*time.Since(begun)))
	if err != nil {
		return nil, err
	}
	l.latest.Store(&listing{begun: begun, references: found})
	time.AfterFunc(listTTL, func() {
		if known := l.latest.Load(); known != nil && known.begun.Equal(begun) {
			l.latest.CompareAndSwap(known, nil)
		}
	})
	return found, nil
}
