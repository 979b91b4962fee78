package calls

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/cors"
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

// trigger is what a call needs of an HTTPTrigger.
type trigger struct {
	uid               types.UID
	version, function string
	route             route.Route
	methods           []string
	// prefixed is set if its route also answers under the tenant's prefix, and cors is nil if the function answers for itself.
	prefixed bool
	cors     *cors.Policy
}

// target is a function as it is called.
type target struct {
	*function
	methods []string
	cors    *cors.Policy
	route.Match
}

// cache holds one tenant's functions and routes, and follows them with two watches.
type cache struct {
	// stop ends the watches, after which stopped is closed.
	stop    context.CancelFunc
	stopped <-chan struct{}

	mu sync.Mutex
	// functions and triggers are by the names of their objects.
	functions map[string]*function
	triggers  map[string]trigger
	// lists holds, by resource, nil once it has been listed, and until then the last failure.
	lists map[string]error
	// tooLarge is set once the tenant has more objects than a cache may hold, as a labelled one can.
	tooLarge error
	// changed is closed and replaced at each change of the above.
	changed chan struct{}
}

const (
	watchedKinds = 2
	// tooLargeDelay is how long a tenant with too many objects is refused without another look.
	tooLargeDelay = 30 * time.Second
)

// startCache runs the watches until ctx ends or the cache is stopped.
func startCache(ctx context.Context, client fissionv1.CoreV1Interface, namespace string, log logr.Logger, running *sync.WaitGroup) *cache {
	ctx, stop := context.WithCancel(ctx)
	c := &cache{
		stop: stop, stopped: ctx.Done(), changed: make(chan struct{}),
		functions: map[string]*function{}, triggers: map[string]trigger{}, lists: map[string]error{},
	}
	functions := informer.Kind[*fv1.Function]{Resource: "functions", Client: informer.ClientFor(client.Functions), LabelSelector: objects.NoStandIns}
	functions.Trim = func(fn *fv1.Function) { fn.Labels, fn.Annotations = nil, nil }
	triggers := informer.Kind[*fv1.HTTPTrigger]{Resource: "httptriggers", Client: informer.ClientFor(client.HTTPTriggers)}
	running.Go(func() { follow(ctx, c, functions, namespace, log, c.setFunctionLocked) })
	running.Go(func() { follow(ctx, c, triggers, namespace, log, c.setTriggerLocked) })
	return c
}

func follow[T informer.Object](ctx context.Context, c *cache, kind informer.Kind[T], namespace string, log logr.Logger, setLocked func(before, after T)) {
	var limit *informer.SizeLimit
	if !tenants.HasConsoleName(namespace) {
		limit = &informer.SizeLimit{MaxBytes: func() int { return tenants.MaxLabelledBytes }}
		limit.Exceeded = func(string) {
			c.update(func() {
				c.tooLarge = problem.New(http.StatusRequestEntityTooLarge, "%s: %v", kind.Resource, limit.Err())
			})
			// A later call lists anew, in case some have been deleted.
			time.AfterFunc(tooLargeDelay, c.stop)
		}
	}
	informer.New(kind, informer.Options[T]{
		Namespace: namespace, Log: log, Limit: limit,
		Handle: func(before, after T) { c.update(func() { setLocked(before, after) }) },
		Listed: func() { c.recordList(kind.Resource, nil) },
		Report: func(err error) {
			if err != nil && ctx.Err() == nil {
				c.recordList(kind.Resource, err)
			}
		},
	}).Run(ctx)
}

func (c *cache) isStopped() bool {
	select {
	case <-c.stopped:
		return true
	default:
		return false
	}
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

func (c *cache) setTriggerLocked(before, after *fv1.HTTPTrigger) {
	if after == nil {
		delete(c.triggers, before.Name)
		return
	}
	exposure := objects.ExposureOf(after)
	// Settings that an operator has spoilt leave CORS to the function.
	policy, _ := cors.New(after.Spec.CorsConfig, exposure.Methods)
	c.triggers[after.Name] = trigger{
		uid: after.UID, version: after.ResourceVersion, function: after.Spec.FunctionReference.Name,
		route: exposure.Route, methods: exposure.Methods, prefixed: exposure.Prefixed(), cors: policy,
	}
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
	if c.tooLarge != nil {
		return false, c.tooLarge
	}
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
	return known && fn.generation >= change.Generation && (change.Trigger == "" || c.triggers[change.Trigger].shows(change))
}

func (t trigger) shows(change Change) bool {
	order, err := resourceversion.CompareResourceVersion(t.version, change.TriggerVersion)
	// A replica of an earlier release names no version.
	return t.uid == change.TriggerUID && (change.TriggerVersion == "" || err == nil && order >= 0)
}

// byName finds a function, with the methods of its trigger if it has one.
func (c *cache) byName(name string) (target, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var first string
	for object, candidate := range c.triggers {
		if candidate.function == name && (first == "" || object < first) {
			first = object
		}
	}
	return target{function: c.functions[name], methods: c.triggers[first].methods}, c.functions[name] != nil
}

// byPath finds the function for a path as it was sent. As at the router, a route that takes the method goes before one
// that does not, and then the more specific one. The triggers' names decide the rest, so that all replicas choose alike.
func (c *cache) byPath(method, sent, prefix string) (found target, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var best route.Route
	var bestName string
	underPrefix := strings.HasPrefix(sent+"/", prefix+"/")
	for name, candidate := range c.triggers {
		matched := candidate.route
		if candidate.prefixed && underPrefix {
			matched = matched.Under(prefix)
		}
		match, matches := matched.Match(sent)
		fn := c.functions[candidate.function]
		if !matches || fn == nil {
			continue
		}
		takes, bestTakes := slices.Contains(candidate.methods, method), slices.Contains(found.methods, method)
		better := matched.Outranks(best) || !best.Outranks(matched) && name < bestName
		if !ok || takes && !bestTakes || takes == bestTakes && better {
			found, ok = target{function: fn, methods: candidate.methods, cors: candidate.cors, Match: match}, true
			best, bestName = matched, name
		}
	}
	return found, ok
}
