package provision

import (
	"context"
	"fmt"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/informer"
)

// followed is a kind of which one informer follows ours in all namespaces.
type followed struct {
	kinds     string
	informer  cache.SharedIndexInformer
	listError *listError
}

// awaitFirstList fails with [informer.ErrStillListing] if ctx ends while a list is on its way.
func (f followed) awaitFirstList(ctx context.Context) error {
	if f.informer.HasSynced() || cache.WaitFor(ctx, "", f.informer.HasSyncedChecker()) {
		return nil
	}
	cause := ptr.Deref(f.listError.latest.Load(), informer.ErrStillListing)
	return fmt.Errorf("listing %s: %w: %w", f.kinds, cause, ctx.Err())
}

// listError holds an informer's error until its next request, so that one that has passed is never blamed.
type listError struct {
	latest atomic.Pointer[error]
}

// onlyProvisioned is called before each request.
func (l *listError) onlyProvisioned(options *metav1.ListOptions) {
	l.latest.Store(nil)
	options.LabelSelector = provisionedSelector
}

func (l *listError) note(ctx context.Context, reflector *cache.Reflector, err error) {
	l.latest.Store(&err)
	cache.DefaultWatchErrorHandler(ctx, reflector, err)
}
