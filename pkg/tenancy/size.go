package tenancy

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// DefaultCacheLimit is [Config.CacheLimit] where that is not set, and for one namespace's part of a shared watch.
	DefaultCacheLimit = 32 << 20
	// maxPage and maxClusterPage are how many objects are read at once, of one namespace and of all, and so held untrimmed.
	maxPage        = 100
	maxClusterPage = 500
)

var errTooLarge = errors.New("the namespace's objects of this kind are over the limit")

// sizeLimit adds up the cached objects of one informer, by namespace. Kubernetes lets a tenant store any number of
// objects of a megabyte each, and all tenants share the role's memory.
//
// Only the informer's goroutine uses it. A nil one allows everything.
type sizeLimit struct {
	max func() int
	// exceeded is called when a namespace passes the limit. Its cache is then incomplete until the next list.
	exceeded func(namespace string)
	// bytes is negative for a namespace that has passed the limit.
	bytes map[string]int
}

func (l *sizeLimit) refusal() error {
	return fmt.Errorf("%w of %d MiB in all; delete some", errTooLarge, l.max()>>20)
}

// allows records that after replaces before, either of which may be nil, and reports whether it may be cached.
func allows[T Object](limit *sizeLimit, namespace string, before, after T) bool {
	if limit == nil {
		return true
	}
	if limit.bytes[namespace] < 0 {
		return false
	}
	switch sum := limit.bytes[namespace] + sizeOf(after) - sizeOf(before); {
	case sum <= 0:
		delete(limit.bytes, namespace)
	case sum <= limit.max():
		limit.bytes[namespace] = sum
	default:
		limit.bytes[namespace] = -1
		limit.exceeded(namespace)
		return false
	}
	return true
}

// sizeOf is the length of the object as it is stored.
func sizeOf[T Object](object T) int {
	var none T
	if object == none {
		return 0
	}
	if protobuf, ok := any(object).(interface{ Size() int }); ok && !isCustom(object) {
		return protobuf.Size()
	}
	// What was decoded from JSON can be encoded again.
	encoded, _ := json.Marshal(object)
	return len(encoded)
}

// isCustom reports whether the object is of a CRD. Such a type inherits a Size from its metadata, which leaves out the rest.
func isCustom(object any) bool {
	return !strings.HasPrefix(reflect.TypeOf(object).Elem().PkgPath(), "k8s.io/")
}

// takePage trims the objects of one page of a list, so that the pages before it are small by the time that the next
// is read. It drops the objects of a namespace that is over the limit, or fails if that is the only namespace.
func (i *informer[T]) takePage(page runtime.Object, first bool) error {
	if first && i.limit != nil {
		i.limit.bytes = map[string]int{}
	}
	var kept []runtime.Object
	err := meta.EachListItem(page, func(item runtime.Object) error {
		var none T
		object, err := trimmed(item, i.kind.Trim)
		switch {
		case err != nil:
			return err
		case allows(i.limit, object.GetNamespace(), none, object):
			kept = append(kept, object)
		case !i.clusterWide:
			return i.limit.refusal()
		}
		return nil
	})
	if err != nil || len(kept) == meta.LenList(page) {
		return err
	}
	return meta.SetList(page, kept)
}

func (t *Tenant) cacheLimit() int {
	if limitOf := t.manager.cfg.CacheLimit; limitOf != nil {
		return limitOf(t)
	}
	return DefaultCacheLimit
}
