package informer

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// DefaultMaxBytes is how much of one namespace's objects of one kind is held, where no profile says otherwise.
const DefaultMaxBytes = 32 << 20

// ErrTooLarge says that a namespace has passed a [SizeLimit].
var ErrTooLarge = errors.New("the namespace's objects of this kind are over the limit")

// SizeLimit adds up the cached objects of one informer, by namespace. Kubernetes lets a tenant store any number of
// objects of a megabyte each, and all tenants share the role's memory.
//
// Only the informer's goroutine uses it. A nil one allows everything.
type SizeLimit struct {
	// MaxBytes is called for each change, and must not wait.
	MaxBytes func() int
	// Exceeded is called when a namespace passes the limit. Its cache is then incomplete until the next list.
	Exceeded func(namespace string)

	// bytes is negative for a namespace that has passed the limit.
	bytes map[string]int
}

// Err is [ErrTooLarge] with the limit and the remedy.
func (l *SizeLimit) Err() error {
	return fmt.Errorf("%w of %d MiB in all; delete some", ErrTooLarge, l.MaxBytes()>>20)
}

// allows records that after replaces before, either of which may be nil, and reports whether it may be cached.
func allows[T Object](limit *SizeLimit, namespace string, before, after T) bool {
	if limit == nil {
		return true
	}
	if limit.bytes[namespace] < 0 {
		return false
	}
	switch sum := limit.bytes[namespace] + sizeOf(after) - sizeOf(before); {
	case sum <= 0:
		delete(limit.bytes, namespace)
	case sum <= limit.MaxBytes():
		limit.bytes[namespace] = sum
	default:
		limit.bytes[namespace] = -1
		limit.Exceeded(namespace)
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
