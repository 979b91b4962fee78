package calls

import (
	"context"
	"sync"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// function is what a call needs of a Function. Each change of the object makes a new one.
type function struct {
	name       string
	uid        types.UID
	generation int64
	timeout    int
	build      buildCache
}

func (f *function) version() string { return invoke.Version(f.uid, f.generation) }

// route is what a call needs of an HTTPTrigger.
type route struct {
	uid            types.UID
	path, function string
	methods        []string
}

// target is a function as it is called.
type target struct {
	*function
	methods []string
}

// cache holds one tenant's functions and routes, and follows them with two watches.
type cache struct {
	// stop ends the watches, after which stopped is closed.
	stop    context.CancelFunc
	stopped <-chan struct{}

	mu sync.Mutex
	// functions and routes are by the names of their objects.
	functions map[string]*function
	routes    map[string]route
	// lists holds, by resource, nil once it has been listed, and until then the last failure.
	lists map[string]error
	// changed is closed and replaced at each change of the above.
	changed chan struct{}
}

const watchedKinds = 2

// startCache runs the watches until ctx ends or the cache is stopped.
func startCache(ctx context.Context, client fissionv1.CoreV1Interface, namespace string, log logr.Logger, running *sync.WaitGroup) *cache {
	ctx, stop := context.WithCancel(ctx)
	c := &cache{
		stop: stop, stopped: ctx.Done(), changed: make(chan struct{}),
		functions: map[string]*function{}, routes: map[string]route{}, lists: map[string]error{},
	}
	functions := informer.Kind[*fv1.Function]{Resource: "functions", Client: informer.ClientFor(client.Functions)}
	triggers := informer.Kind[*fv1.HTTPTrigger]{Resource: "httptriggers", Client: informer.ClientFor(client.HTTPTriggers)}
	running.Go(func() { follow(ctx, c, functions, namespace, log, c.setFunctionLocked) })
	running.Go(func() { follow(ctx, c, triggers, namespace, log, c.setRouteLocked) })
	return c
}

func follow[T informer.Object](ctx context.Context, c *cache, kind informer.Kind[T], namespace string, log logr.Logger, setLocked func(before, after T)) {
	kind.Trim = func(object T) {
		object.SetLabels(nil)
		object.SetAnnotations(nil)
	}
	informer.New(kind, informer.Options[T]{
		Namespace: namespace, Log: log,
		Handle: func(before, after T) { c.update(func() { setLocked(before, after) }) },
		Listed: func() { c.recordList(kind.Resource, nil) },
		Report: func(err error) {
			if err != nil && ctx.Err() == nil {
				c.recordList(kind.Resource, err)
			}
		},
	}).Run(ctx)
}

func (c *cache) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// recordList ignores failures after the first success, so that warm functions answer while the API server is down.
func (c *cache) recordList(resource string, err error) {
	c.update(func() {
		if last, tried := c.lists[resource]; !tried || last != nil {
			c.lists[resource] = err
		}
	})
}

func (c *cache) setFunctionLocked(before, after *fv1.Function) {
	if after == nil {
		delete(c.functions, before.Name)
		return
	}
	c.functions[after.Name] = &function{name: after.Name, uid: after.UID, generation: after.Generation, timeout: after.Spec.FunctionTimeout}
}

func (c *cache) setRouteLocked(before, after *fv1.HTTPTrigger) {
	if after == nil {
		delete(c.routes, before.Name)
		return
	}
	c.routes[after.Name] = route{uid: after.UID, path: after.Spec.RelativeURL, function: after.Spec.FunctionReference.Name, methods: objects.Methods(after)}
}

// await reports whether the condition, which runs while mu is held, came to hold before ctx ended or the cache stopped.
func (c *cache) await(ctx context.Context, holdsLocked func() bool) bool {
	for {
		c.mu.Lock()
		holds := holdsLocked()
		changed := c.changed
		c.mu.Unlock()
		if holds {
			return true
		}
		select {
		case <-changed:
		case <-c.stopped:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// listedLocked reports whether both kinds have been listed, or else why one could not be.
func (c *cache) listedLocked() (bool, error) {
	for _, err := range c.lists {
		if err != nil {
			return false, err
		}
	}
	return len(c.lists) == watchedKinds, nil
}

// showsLocked reports whether the watches have brought the change.
func (c *cache) showsLocked(change Change) bool {
	if listed, _ := c.listedLocked(); !listed {
		return false
	}
	fn := c.functions[change.Function]
	known := fn != nil && fn.uid == change.UID
	if change.Deleted {
		return !known
	}
	return known && fn.generation >= change.Generation && (change.Trigger == "" || c.routes[change.Trigger].uid == change.TriggerUID)
}

// byName finds a function, with the methods of its route if it has one.
func (c *cache) byName(name string) (target, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := c.firstRouteLocked(func(r route) bool { return r.function == name })
	return target{c.functions[name], first.methods}, c.functions[name] != nil
}

func (c *cache) byRoute(path string) (target, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := c.firstRouteLocked(func(r route) bool { return r.path == path && c.functions[r.function] != nil })
	return target{c.functions[first.function], first.methods}, first.function != ""
}

// firstRouteLocked goes by the triggers' names, so that all replicas choose alike. It is empty if none matches.
func (c *cache) firstRouteLocked(matches func(route) bool) route {
	var first string
	for name, candidate := range c.routes {
		if matches(candidate) && (first == "" || name < first) {
			first = name
		}
	}
	return c.routes[first]
}
