package table

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
)

// Route leads the requests that match it to a target. It must not be changed once it is in a table.
type Route[T any] struct {
	Namespace, Name string
	// Priority outranks a prefix's length, and age.
	Priority int64
	Created  time.Time
	// TenantContext ends when the route must stop matching, which can be before it is taken out.
	TenantContext context.Context

	// Host is empty for any host.
	Host     string
	Patterns []*pattern.Pattern
	Methods  Methods
	// Preflights adds OPTIONS to the methods, without contesting it.
	Preflights bool

	Target T
	// RivalChanged is called, with the table locked, when the answer of [Route.Rival] may have changed.
	RivalChanged func()

	entries []*entry[T]
}

// Rival returns a route that has the same host and pattern and takes some of this one's methods, or nil.
func (r *Route[T]) Rival() *Route[T] {
	for _, e := range r.entries {
		if rival := e.rival.Load(); rival != nil {
			return rival
		}
	}
	return nil
}

func (r *Route[T]) served() Methods {
	if r.Preflights {
		return r.Methods | MethodSet(http.MethodOptions)
	}
	return r.Methods
}

// entry is one pattern of a route.
type entry[T any] struct {
	route   *Route[T]
	pattern *pattern.Pattern
	methods Methods
	rival   atomic.Pointer[Route[T]]
}

// precedence orders the entries of one host: whole paths before prefixes, then by priority, a prefix's length, and age.
func precedence[T any](a, b *entry[T]) int {
	switch {
	case a.pattern.IsPrefix() && b.pattern.IsPrefix():
		if order := len(b.pattern.String()) - len(a.pattern.String()); order != 0 && a.route.Priority == b.route.Priority {
			return order
		}
	case a.pattern.IsPrefix():
		return 1
	case b.pattern.IsPrefix():
		return -1
	}
	return cmp.Or(
		cmp.Compare(b.route.Priority, a.route.Priority),
		a.route.Created.Compare(b.route.Created),
		strings.Compare(a.route.Namespace, b.route.Namespace),
		strings.Compare(a.route.Name, b.route.Name),
	)
}

// PathPatterns compiles a trigger's relativeurl or, with prefix, its prefix. The prefix /a matches /a and
// what is below it, and /a/ only what is below.
func PathPatterns(path string, prefix bool) ([]*pattern.Pattern, error) {
	below := prefix && strings.HasSuffix(path, "/")
	first, err := pattern.Parse(path, below)
	if err != nil {
		return nil, err
	}
	if !prefix || below {
		return []*pattern.Pattern{first}, nil
	}
	second, err := pattern.Parse(path+"/", true)
	if err != nil {
		return nil, err
	}
	return []*pattern.Pattern{first, second}, nil
}

// Methods is a set of the HTTP methods that a trigger can name.
type Methods uint16

var knownMethods = [...]string{
	http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodPatch,
	http.MethodHead, http.MethodOptions, http.MethodConnect, http.MethodTrace,
}

// String lists the methods as the header Allow does.
func (m Methods) String() string {
	var names []string
	for bit, name := range knownMethods {
		if m&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// MethodSet leaves out what is no such method.
func MethodSet(methods ...string) (set Methods) {
	for _, method := range methods {
		for bit, name := range knownMethods {
			if method == name {
				set |= 1 << bit
				break
			}
		}
	}
	return set
}
