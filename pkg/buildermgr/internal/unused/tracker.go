package unused

import (
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// tracker follows the Functions' references event by event, so that even a brief one counts.
type tracker struct {
	mu sync.Mutex
	// users holds the names of the Functions that refer to each Package.
	users   map[string]sets.Set[string]
	entries map[string]*entry
}

// entry is what is known of a Package that looks generated.
type entry struct {
	uid     types.UID
	version string
	// changed is when that version was first seen.
	changed time.Time
	// usedByNamesake is set once the Function that it is named after was seen to refer to it.
	usedByNamesake bool
	inUse          bool
	// lastUse is no earlier than the entry, since nobody knows what happened before.
	lastUse time.Time
}

func packageOf(function *fv1.Function) string { return function.Spec.Package.PackageRef.Name }

// refer notes that a Function begins or ceases to refer to its Package.
func (t *tracker) refer(function *fv1.Function, refers bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := packageOf(function)
	if refers {
		if t.users[name] == nil {
			t.users[name] = sets.New[string]()
		}
		t.users[name].Insert(function.Name)
	} else {
		t.users[name].Delete(function.Name)
		if len(t.users[name]) == 0 {
			delete(t.users, name)
		}
	}
	if e := t.entries[name]; e != nil {
		e.lastUse = time.Now()
		e.usedByNamesake = e.usedByNamesake || namedAfter(name, function.Name)
	}
}

// observe returns a copy of the Package's entry, which it makes if need be.
func (t *tracker) observe(pkg *fv1.Package) entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[pkg.Name]
	if e == nil || e.uid != pkg.UID {
		e = &entry{uid: pkg.UID, lastUse: time.Now()}
		t.entries[pkg.Name] = e
	}
	if e.version != pkg.ResourceVersion {
		e.version = pkg.ResourceVersion
		e.changed = time.Now()
	}
	e.inUse = len(t.users[pkg.Name]) > 0
	for function := range t.users[pkg.Name] {
		e.usedByNamesake = e.usedByNamesake || namedAfter(pkg.Name, function)
	}
	return *e
}

// touch notes a use that the watch has not shown.
func (t *tracker) touch(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries[name].lastUse = time.Now()
}

// forget drops the Package's entry, and returns how many are left.
func (t *tracker) forget(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.entries, name)
	return len(t.entries)
}

func (t *tracker) forgetUsers() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.users)
}
