package podstate

import (
	"cmp"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
)

// Environment is an Environment, and what we know of it besides. The object is shared and must not be changed.
type Environment struct {
	*fv1.Environment
	// Hash is its [objects.EnvironmentHash].
	Hash string
	// Validation concerns the pool's Deployment.
	Validation Validation
	// DryRunGeneration is the last generation whose empty pool the API server would have taken.
	DryRunGeneration int64
	// Health is what the environment's functions were last planned for.
	Health PoolHealth

	// proven is the last hash and credentials that gave a working pod.
	proven string
}

// PoolHealth is all that a function's plan and status need to know of its pool. Functions are planned again when it
// changes, and not at each event of the pool's pods.
type PoolHealth struct {
	RolledOut bool
	// Problem is zero if there is none.
	Problem problem.Problem
}

// ImageVersion tells the pods that run the environment's present image from earlier ones.
func (env *Environment) ImageVersion() podpolicy.Version {
	return podpolicy.Version{Annotation: objects.EnvironmentAnnotation, Value: env.Hash}
}

// revalidate follows a change of the spec or of the policy.
func (env *Environment) revalidate() {
	env.Validation = Validation{Epoch: env.Validation.Epoch + 1, Problem: problem.Validating()}
}

// names reports whether the function names this environment.
func (env *Environment) names(fn *fv1.Function) bool { return fn.Spec.Environment.Name == env.Name }

// Environments is the part of a [Store] that holds the Environments. One that is being deleted counts as gone, and the
// methods do nothing for it.
type Environments struct {
	store  *Store
	byUID  map[types.UID]*Environment
	byName map[string]*Environment
}

// Get returns the Environment, or nil.
func (es *Environments) Get(uid types.UID) (object *fv1.Environment) {
	es.update(uid, func(env *Environment) { object = env.Environment })
	return object
}

// Changed takes an event of the watch.
func (es *Environments) Changed(before, after *fv1.Environment, now time.Time) {
	s := es.store
	s.mu.Lock()
	defer s.mu.Unlock()
	object := cmp.Or(after, before)
	if after == nil || after.DeletionTimestamp != nil {
		delete(es.byUID, object.UID)
		delete(es.byName, object.Name)
		// Also those that have moved to another environment, and still have pods of this one.
		s.Functions.queueLocked(func(*fv1.Function) bool { return true })
	} else {
		es.putLocked(after, now)
	}
	s.noteKeyUseLocked()
	s.cfg.Listener.QueueEnvironment(object.UID)
}

// SetValidation records the result, unless its epoch is over. The environment is then queued already.
func (es *Environments) SetValidation(uid types.UID, result Validation) {
	es.update(uid, func(env *Environment) {
		if result.Epoch != env.Validation.Epoch {
			return
		}
		before, after := env.Validation.Problem, result.Problem
		env.Validation = result
		if (before == nil) != (after == nil) || after != nil && after.Message != before.Message {
			es.store.Functions.queueLocked(env.names)
		}
	})
}

// SetDryRunGeneration sets [Environment.DryRunGeneration].
func (es *Environments) SetDryRunGeneration(uid types.UID, generation int64) {
	es.update(uid, func(env *Environment) { env.DryRunGeneration = generation })
}

// SetHealth records the pool's health, and has the environment's functions planned for it.
func (es *Environments) SetHealth(uid types.UID, health PoolHealth) {
	es.update(uid, func(env *Environment) {
		env.Health = health
		es.store.Functions.queueLocked(env.names)
	})
}

// update runs edit with the lock held, if the environment exists.
func (es *Environments) update(uid types.UID, edit func(*Environment)) {
	es.store.mu.Lock()
	defer es.store.mu.Unlock()
	if env := es.byUID[uid]; env != nil {
		edit(env)
	}
}

func (es *Environments) putLocked(object *fv1.Environment, now time.Time) {
	env, known := es.byUID[object.UID]
	if !known {
		env = &Environment{}
		// Only a new one counts as use. A platform may change an Environment in all tenants at once.
		es.store.noteDeployLocked(now)
	}
	specChanged := !known || env.Generation != object.Generation
	env.Environment = object
	env.Hash = objects.EnvironmentHash(object)
	es.byUID[object.UID] = env
	es.byName[object.Name] = env
	if specChanged {
		env.revalidate()
		for _, f := range es.store.Functions.byUID {
			if env.names(f.Function) {
				f.revalidate()
			}
		}
	}
	es.store.Functions.queueLocked(env.names)
}

// wakeLocked wakes the waiters that draw on the environment's pool. The pod of an infinite environment may also hold
// functions that have moved to another.
func (es *Environments) wakeLocked(env *Environment) {
	for uid, f := range es.store.Functions.awaited {
		if env.names(f.Function) || objects.Infinite(env.Environment) {
			es.store.cfg.Listener.Wake(uid)
		}
	}
}
