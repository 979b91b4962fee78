package unused

import (
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// ledger follows the Functions' references event by event, so that even a brief one counts.
type ledger struct {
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
	// claimed is set once the Function that it is named after was seen to refer to it.
	claimed bool
	inUse   bool
	// lastUse is no earlier than the entry, since nobody knows what happened before.
	lastUse time.Time
}

func packageOf(function *fv1.Function) string { return function.Spec.Package.PackageRef.Name }

// refer notes that a Function begins or ceases to refer to its Package.
func (l *ledger) refer(function *fv1.Function, refers bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := packageOf(function)
	if refers {
		if l.users[name] == nil {
			l.users[name] = sets.New[string]()
		}
		l.users[name].Insert(function.Name)
	} else if l.users[name].Delete(function.Name).Len() == 0 {
		delete(l.users, name)
	}
	if e := l.entries[name]; e != nil {
		e.lastUse, e.claimed = time.Now(), e.claimed || namedAfter(name, function.Name)
	}
}

// observe returns a copy of the Package's entry, which it makes if need be.
func (l *ledger) observe(pkg *fv1.Package) entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[pkg.Name]
	if e == nil || e.uid != pkg.UID {
		e = &entry{uid: pkg.UID, lastUse: time.Now()}
		l.entries[pkg.Name] = e
	}
	if e.version != pkg.ResourceVersion {
		e.version, e.changed = pkg.ResourceVersion, time.Now()
	}
	e.inUse = len(l.users[pkg.Name]) > 0
	for function := range l.users[pkg.Name] {
		e.claimed = e.claimed || namedAfter(pkg.Name, function)
	}
	return *e
}

// touch notes a use that the watch has not shown.
func (l *ledger) touch(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries[name].lastUse = time.Now()
}

// forget returns how many entries are left.
func (l *ledger) forget(name string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.entries, name)
	return len(l.entries)
}

func (l *ledger) forgetUsers() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.users)
}
