// Package objectlimit caps how many objects of one kind a tenant has in force. The oldest get the places, so every
// replica chooses the same, and a new object never displaces one from an earlier second.
package objectlimit

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Limit is not safe for concurrent use.
type Limit struct {
	places, budget int
	// line is in order of age.
	line    []*member
	members map[string]*member
}

type member struct {
	name    string
	created time.Time
	cost    int
	placed  bool
}

func compare(a, b *member) int {
	return cmp.Or(a.created.Compare(b.created), strings.Compare(a.name, b.name))
}

// New returns a roster for that many objects, whose costs may add up to the budget. One that is over the
// budget still takes up a place.
func New(places, budget int) *Limit {
	return &Limit{places: places, budget: budget, members: map[string]*member{}}
}

// Has reports whether the object is in force.
func (r *Limit) Has(name string) bool { return r.members[name] != nil && r.members[name].placed }

// Set adds or changes an object, and names the others for which [Limit.Has] has changed.
func (r *Limit) Set(name string, created time.Time, cost int) (moved []string) {
	if m := r.members[name]; m != nil && m.created.Equal(created) && m.cost == cost {
		return nil
	}
	r.drop(name)
	m := &member{name: name, created: created, cost: cost}
	at, _ := slices.BinarySearchFunc(r.line, m, compare)
	r.members[name], r.line = m, slices.Insert(r.line, at, m)
	return r.assign(name, r.places)
}

// Remove is like [Limit.Set], for an object that is gone.
func (r *Limit) Remove(name string) (moved []string) {
	r.drop(name)
	return r.assign(name, r.places)
}

// Resize changes the limits that [New] was given, and names the objects for which [Limit.Has] has changed.
func (r *Limit) Resize(places, budget int) (moved []string) {
	last := max(r.places, places)
	r.places, r.budget = places, budget
	return r.assign("", last)
}

func (r *Limit) drop(name string) {
	if m := r.members[name]; m != nil {
		at, _ := slices.BinarySearchFunc(r.line, m, compare)
		r.line = slices.Delete(r.line, at, at+1)
		delete(r.members, name)
	}
}

// assign hands out the places again, up to the member at index last: those behind it had no place and get none.
func (r *Limit) assign(changed string, last int) (moved []string) {
	left := r.budget
	for at, m := range r.line {
		if at > last {
			break
		}
		placed := at < r.places && m.cost <= left
		if placed {
			left -= m.cost
		}
		if placed != m.placed && m.name != changed {
			moved = append(moved, m.name)
		}
		m.placed = placed
	}
	return moved
}
