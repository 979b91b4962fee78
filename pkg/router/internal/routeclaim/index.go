package routeclaim

import (
	"iter"
	"sync/atomic"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// The index has a space of paths for the areas of each host, one for those of any host, and two that repeat
// those of all hosts: the whole ones, and the rest.
const (
	anyHost       = "a\x00"
	allHosts      = "b\x00"
	allWholeHosts = "c\x00"
)

func hostSpace(host string) string { return "h" + host + "\x00" }

type bucket = *iradix.Tree[*entry]

// index finds entries by their areas, without looking at any others. It is read without a lock.
type index struct {
	tree atomic.Pointer[iradix.Tree[bucket]]
}

func newIndex() *index {
	x := &index{}
	x.tree.Store(iradix.New[bucket]())
	return x
}

// spaces returns where an area is listed, and where those are that it may overlap. A whole host overlaps no area of
// any host: see wholehost.go.
func spaces(a Area) (own, others []string) {
	switch host := hostSpace(a.Host); {
	case a.Host == "":
		return []string{anyHost}, []string{anyHost, allHosts}
	case a.isWholeHost():
		return []string{host, allWholeHosts}, []string{host}
	default:
		return []string{host, allHosts}, []string{host, anyHost}
	}
}

func (x *index) set(e *entry, present bool) {
	txn := x.tree.Load().Txn()
	own, _ := spaces(e.Area)
	for _, space := range own {
		key := []byte(space + e.Path)
		entries, found := txn.Get(key)
		if !found {
			entries = iradix.New[*entry]()
		}
		if present {
			entries, _, _ = entries.Insert(e.id, e)
		} else {
			entries, _, _ = entries.Delete(e.id)
		}
		if entries.Len() == 0 {
			txn.Delete(key)
		} else {
			txn.Insert(key, entries)
		}
	}
	x.tree.Store(txn.Commit())
}

// overlapping yields the entries that share a request with the area.
func (x *index) overlapping(a Area) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		_, others := spaces(a)
		for _, space := range others {
			if !x.walk(space, a, yield) {
				return
			}
		}
	}
}

// dividing yields the whole hosts for an area of any host, and the areas of any host for a whole host.
func (x *index) dividing(a Area) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		if a.Host == "" {
			x.walk(allWholeHosts, a, yield)
		} else if a.isWholeHost() {
			x.walk(anyHost, a, yield)
		}
	}
}

// at yields the entries of one space that have the path, from the shortest.
func (x *index) at(space, path string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) { x.walk(space, Area{Path: path, Extent: Exact}, yield) }
}

// walk yields the entries of one space that overlap the area: first those whose path leads to it, then those below it.
func (x *index) walk(space string, a Area, yield func(*entry) bool) (more bool) {
	root, stopped := x.tree.Load().Root(), false
	visit := func(entries bucket, wanted func(*entry) bool) bool {
		entries.Root().Walk(func(_ []byte, e *entry) bool {
			stopped = wanted(e) && !yield(e)
			return stopped
		})
		return stopped
	}
	root.WalkPath([]byte(space+a.Path), func(_ []byte, entries bucket) bool {
		return visit(entries, func(e *entry) bool { return e.has(a.Path) })
	})
	if stopped || a.Extent == Exact {
		return !stopped
	}
	below := space + a.Path
	if a.Extent == Subtree {
		below += "/"
	}
	root.WalkPrefix([]byte(below), func(_ []byte, entries bucket) bool {
		return visit(entries, func(e *entry) bool { return e.Path != a.Path })
	})
	return !stopped
}
