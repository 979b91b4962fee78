package faults

import (
	"math"
	"net/http"
	"slices"
	"sync"
)

// A Fuse lets a process take a number of steps and then blows, after which it lets none through. To whatever is
// behind the fuse, the process died at that step. A test that puts a fuse of each size in front of a tenant of its
// own therefore needs only one real kill to try a kill at every step.
//
// The steps come from a clean run, so that the test follows the code when the code changes:
//
//	clean := faults.NewRecorder()
//	proxy.Set(clean.Rule)
//	doTheWork()
//	for _, fuse := range clean.Fuses() {
//		proxy.Set(fuse.Rule)
//		...
//	}
//
// A step is a write that the API server accepts, whatever its verb, or a call of [Fuse.Step]. Two runs can still
// differ by a step, so wait until a fuse has blown or its work is done, not for the first alone.
type Fuse struct {
	limit int

	mu sync.Mutex
	// steps include those whose answer has not come yet.
	steps []string
	blown bool
}

// NewRecorder returns a fuse that never blows.
func NewRecorder() *Fuse { return &Fuse{limit: math.MaxInt} }

// Fuses returns a new fuse for each step taken so far, which blows just before that step.
func (f *Fuse) Fuses() []*Fuse {
	var fuses []*Fuse
	for limit := range f.Steps() {
		fuses = append(fuses, &Fuse{limit: limit})
	}
	return fuses
}

// Steps names the steps taken so far, in their order.
func (f *Fuse) Steps() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.steps)
}

// Blown reports whether the fuse has refused a step.
func (f *Fuse) Blown() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.blown
}

// Step reports whether a step that does not pass the proxy, such as a call to a pod, may be taken.
func (f *Fuse) Step(name string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.steps) >= f.limit {
		f.blown = true
	}
	if f.blown {
		return false
	}
	f.steps = append(f.steps, name)
	return true
}

// Rule is a [Rule] that takes each write for a step, and drops it if the fuse has blown. Reads and dry runs pass.
// Call it from a rule of your own to leave out other accounts, namespaces or resources.
func (f *Fuse) Rule(r Request) Fault {
	if !r.IsWrite() || r.DryRun {
		return None
	}
	name := r.String()
	if !f.Step(name) {
		return Drop
	}
	// How often a write meets a conflict, or a grant that is not yet in force, differs from run to run.
	r.onAnswer(func(status int) {
		if status >= http.StatusBadRequest {
			f.forget(name)
		}
	})
	return None
}

func (f *Fuse) forget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.Index(f.steps, name)
	f.steps = slices.Delete(f.steps, i, i+1)
}
