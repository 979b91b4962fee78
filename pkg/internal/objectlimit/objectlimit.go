// Package objectlimit caps how many objects of one kind a tenant has in force. The oldest are in force, so every
// replica chooses the same ones, and a new object never displaces one from an earlier second.
package objectlimit

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// ReasonExceeded is the reason in the conditions of an object that is not in force because of its tenant's limit.
const ReasonExceeded = "LimitExceeded"

// Limit knows one tenant's objects of one kind, and which of them are in force. It is not safe for concurrent use.
type Limit struct {
	maxCount, maxCost int
	// byAge has the oldest first.
	byAge  []*entry
	byName map[string]*entry
}

type entry struct {
	name    string
	created time.Time
	cost    int
	inForce bool
}

func compare(a, b *entry) int {
	return cmp.Or(a.created.Compare(b.created), strings.Compare(a.name, b.name))
}

// New returns a limit of maxCount objects, whose costs may add up to maxCost. An object that is refused for its cost
// still counts towards maxCount.
func New(maxCount, maxCost int) *Limit {
	return &Limit{maxCount: maxCount, maxCost: maxCost, byName: map[string]*entry{}}
}

// Has reports whether the object is in force.
func (l *Limit) Has(name string) bool { return l.byName[name] != nil && l.byName[name].inForce }

// Set adds or changes an object, and names the others for which [Limit.Has] has changed.
func (l *Limit) Set(name string, created time.Time, cost int) (changed []string) {
	if e := l.byName[name]; e != nil && e.created.Equal(created) && e.cost == cost {
		return nil
	}
	l.drop(name)
	e := &entry{name: name, created: created, cost: cost}
	at, _ := slices.BinarySearchFunc(l.byAge, e, compare)
	l.byAge = slices.Insert(l.byAge, at, e)
	l.byName[name] = e
	return l.recompute(name, l.maxCount)
}

// Remove is like [Limit.Set], for an object that is gone.
func (l *Limit) Remove(name string) (changed []string) {
	l.drop(name)
	return l.recompute(name, l.maxCount)
}

// Resize changes the limits that [New] was given, and names the objects for which [Limit.Has] has changed.
func (l *Limit) Resize(maxCount, maxCost int) (changed []string) {
	last := max(l.maxCount, maxCount)
	l.maxCount, l.maxCost = maxCount, maxCost
	return l.recompute("", last)
}

func (l *Limit) drop(name string) {
	if e := l.byName[name]; e != nil {
		at, _ := slices.BinarySearchFunc(l.byAge, e, compare)
		l.byAge = slices.Delete(l.byAge, at, at+1)
		delete(l.byName, name)
	}
}

// recompute decides again which objects are in force, and names those but except for which that has changed. It stops
// after the index last, since younger objects were not in force before and cannot be now.
func (l *Limit) recompute(except string, last int) (changed []string) {
	left := l.maxCost
	for at, e := range l.byAge {
		if at > last {
			break
		}
		inForce := at < l.maxCount && e.cost <= left
		if inForce {
			left -= e.cost
		}
		if inForce != e.inForce && e.name != except {
			changed = append(changed, e.name)
		}
		e.inForce = inForce
	}
	return changed
}
