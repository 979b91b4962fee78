// Package table finds the route of a request. Routes are indexed by host and literal prefix in an immutable
// tree, so a lookup takes no lock, and neither it nor a change looks at routes under other prefixes.
package table

import (
	"slices"
	"sync"
	"sync/atomic"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
)

// maxSteps bounds the work of all the templates that one search tries. Those beyond it do not match.
const maxSteps = 1 << 21

// Table holds the routes of all tenants.
type Table[T any] struct {
	// mu orders the changes. A lookup does not take it.
	mu sync.Mutex
	// tree holds, for each host and literal, the entries in order of precedence.
	tree atomic.Pointer[iradix.Tree[[]*entry[T]]]
}

// New returns an empty table.
func New[T any]() *Table[T] {
	t := &Table[T]{}
	t.tree.Store(iradix.New[[]*entry[T]]())
	return t
}

// Match is the outcome of a lookup.
type Match[T any] struct {
	// Route is nil if none matches.
	Route  *Route[T]
	Params []pattern.Param
	// Rest is what follows the matched part of the path.
	Rest string
	// WrongMethod is set, without a route, if one would have matched another method. Allowed are those methods.
	WrongMethod bool
	Allowed     Methods
	// CrossOrigin is one of the routes with those methods that answers preflights, if any does.
	CrossOrigin *Route[T]
}

// Lookup tries the routes of the host, and then those for any host. It skips those whose targets are not eligible.
func (t *Table[T]) Lookup(method, host, path string, eligible func(T) bool) (match Match[T]) {
	root, methods := t.tree.Load().Root(), MethodSet(method)
	if host != "" {
		match.search(root, methods, host, path, eligible)
	}
	if match.Route == nil {
		match.search(root, methods, "", path, eligible)
	}
	return match
}

// search looks at the routes whose literal prefix the path begins with, and keeps the match that has precedence.
func (m *Match[T]) search(root *iradix.Node[[]*entry[T]], method Methods, host, path string, eligible func(T) bool) {
	var best *entry[T]
	steps := 0
	var room [256]byte
	root.WalkPath(appendKey(room[:0], host, path), func(_ []byte, entries []*entry[T]) (stop bool) {
		for _, e := range entries {
			if best != nil && precedence(best, e) < 0 {
				break
			}
			needed := e.pattern.Steps(path)
			if steps+needed > maxSteps || !eligible(e.route.Target) {
				continue
			}
			steps += needed
			params, rest, ok := e.pattern.Match(path)
			if !ok || e.route.TenantContext.Err() != nil {
				continue
			}
			if e.methods&method == 0 {
				m.WrongMethod = m.Route == nil
				m.Allowed |= e.methods
				if m.CrossOrigin == nil && e.route.Preflights {
					m.CrossOrigin = e.route
				}
				continue
			}
			best = e
			*m = Match[T]{Route: e.route, Params: params, Rest: rest}
			break
		}
		return false
	})
}

// appendKey separates host and path by a byte that no Host header can hold.
func appendKey(key []byte, host, path string) []byte {
	return append(append(append(key, host...), 0), path...)
}

// Replace takes one route out and puts another in, as one step. Either may be nil.
func (t *Table[T]) Replace(out, in *Route[T]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	txn := t.tree.Load().Txn()
	touched := map[string][]*entry[T]{}
	edit := func(e *entry[T], change func([]*entry[T]) []*entry[T]) {
		key := appendKey(nil, e.route.Host, e.pattern.Literal())
		entries, _ := txn.Get(key)
		entries = change(slices.Clone(entries))
		touched[string(key)] = entries
		if len(entries) == 0 {
			txn.Delete(key)
		} else {
			txn.Insert(key, entries)
		}
	}

	if out != nil {
		for _, e := range out.entries {
			edit(e, func(entries []*entry[T]) []*entry[T] {
				return slices.DeleteFunc(entries, func(other *entry[T]) bool { return other == e })
			})
		}
	}
	if in != nil {
		in.entries = nil
		for _, p := range in.Patterns {
			e := &entry[T]{route: in, pattern: p, methods: in.served()}
			in.entries = append(in.entries, e)
			edit(e, func(entries []*entry[T]) []*entry[T] {
				at, _ := slices.BinarySearchFunc(entries, e, precedence)
				return slices.Insert(entries, at, e)
			})
		}
	}
	t.tree.Store(txn.Commit())
	for _, entries := range touched {
		findRivals(entries)
	}
}

// findRivals sets each entry's rival: the first entry before it with the same pattern and one of its methods.
func findRivals[T any](entries []*entry[T]) {
	type shape struct {
		text   string
		prefix bool
	}
	// Only an entry that adds a method can be a first, so these lists stay short.
	firsts := map[shape][]*entry[T]{}
	for _, e := range entries {
		key := shape{e.pattern.String(), e.pattern.IsPrefix()}
		var rival *Route[T]
		var taken Methods
		for _, first := range firsts[key] {
			taken |= first.methods
			if rival == nil && first.methods&e.route.Methods != 0 {
				rival = first.route
			}
		}
		if e.methods&^taken != 0 {
			firsts[key] = append(firsts[key], e)
		}
		before := e.rival.Swap(rival)
		if before != rival {
			e.route.RivalChanged()
		}
	}
}
