package informer

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// How many objects an informer with a size limit reads at once, and so holds untrimmed.
const (
	namespacePageSize = 100
	clusterPageSize   = 500
)

// listWatcher makes a reflector's requests.
type listWatcher[T Object] struct {
	*Informer[T]
	client cache.ListerWatcherWithContext
}

// ListWithContext reads one page. It asks for current data unless the kind may lag, because a list from a lagging
// watch cache could show a new tenant the objects of an earlier namespace of the same name.
func (l *listWatcher[T]) ListWithContext(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
	if !l.kind.MayLag {
		options.ResourceVersion = ""
		options.ResourceVersionMatch = ""
	}
	if l.options.Limit != nil {
		options.Limit = namespacePageSize
		if l.clusterWide() {
			options.Limit = clusterPageSize
		}
	}
	list := func(ctx context.Context) error {
		page, err = l.client.ListWithContext(ctx, l.withSelectors(options))
		return err
	}

	l.listError.Store(nil)
	if l.options.FirstList != nil && !l.HasSynced() {
		err = l.options.FirstList(ctx, list)
	} else {
		err = list(ctx)
	}
	switch {
	case err == nil:
		err = l.trimPage(page, options.Continue == "")
	case options.Continue != "" && apierrors.IsResourceExpired(err):
		// The pager would answer this error with one request for everything, and take our first page for that.
		err = errors.New("the list expired between two pages")
	}
	if err != nil && ctx.Err() == nil {
		l.listError.Store(&err)
		l.report(fmt.Errorf("listing %s: %w", l.kind.Resource, err))
	}
	return page, err
}

// trimPage trims the objects of one page, so that the earlier pages are small by the time that the next is read.
// It drops the objects of a namespace that is over the size limit, or fails if that is the only namespace.
func (l *listWatcher[T]) trimPage(page runtime.Object, first bool) error {
	limit := l.options.Limit
	if first && limit != nil {
		limit.bytes = map[string]int{}
	}
	var allowed []runtime.Object
	err := meta.EachListItem(page, func(item runtime.Object) error {
		var none T
		object, err := trimmed(item, l.kind.Trim)
		switch {
		case err != nil:
			return err
		case allows(limit, object.GetNamespace(), none, object):
			allowed = append(allowed, object)
		case !l.clusterWide():
			return limit.Err()
		}
		return nil
	})
	if err != nil || len(allowed) == meta.LenList(page) {
		return err
	}
	return meta.SetList(page, allowed)
}

func (l *listWatcher[T]) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	stream, err := l.client.WatchWithContext(ctx, l.withSelectors(options))
	switch {
	case err == nil:
		l.report(nil)
	case ctx.Err() == nil:
		l.report(fmt.Errorf("watching %s: %w", l.kind.Resource, err))
	}
	return stream, err
}

func (l *listWatcher[T]) withSelectors(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector = l.kind.LabelSelector
	options.FieldSelector = l.kind.FieldSelector
	return options
}

// List and Watch complete cache.ListerWatcher. The reflector prefers the forms with a context.
func (l *listWatcher[T]) List(options metav1.ListOptions) (runtime.Object, error) {
	return l.ListWithContext(context.Background(), options)
}

func (l *listWatcher[T]) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return l.WatchWithContext(context.Background(), options)
}

// IsWatchListSemanticsUnSupported turns streaming lists off. They make the API server sort a kind's objects
// in all namespaces for each tenant, and their back-off ignores cancellation.
func (*listWatcher[T]) IsWatchListSemanticsUnSupported() bool { return true }
