package objects

import (
	"fmt"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// PodLimit is the profile's functionPods: the most pods of one function, or of one pool.
type PodLimit int

// Scale returns the function with MinScale and MaxScale within the limit. The result shares all else with fn.
func (l PodLimit) Scale(fn *fv1.Function) *fv1.Function {
	limited := *fn
	strategy := &limited.Spec.InvokeStrategy.ExecutionStrategy
	strategy.MinScale = min(strategy.MinScale, int(l))
	strategy.MaxScale = min(strategy.MaxScale, int(l))
	return &limited
}

// PoolSize is [PoolSize] within the limit.
func (l PodLimit) PoolSize(env *fv1.Environment) int32 { return min(PoolSize(env), replicas(int(l))) }

// ResizePool brings the Deployment of the environment's pool within the limit.
func (l PodLimit) ResizePool(pool *appsv1.Deployment, env *fv1.Environment) {
	pool.Spec.Replicas = new(l.PoolSize(env))
	pool.Spec.Strategy = poolStrategy(env, l.PoolSize(env))
}

// CappedOfFunction lists the fields in which the function asks for more pods than it gets.
func (l PodLimit) CappedOfFunction(fn *fv1.Function, infiniteEnvironment bool) []string {
	pooled := fnspec.ExecutorType(fn) == fv1.ExecutorTypePoolmgr
	strategy := fn.Spec.InvokeStrategy.ExecutionStrategy
	ownPods := pooled && !infiniteEnvironment
	const scaling = "spec.InvokeStrategy.ExecutionStrategy."
	return status.Fields(map[string]bool{
		l.above("spec.concurrency"):   ownPods && fn.GetConcurrency() > int(l) && fn.GetConcurrency() != defaultConcurrency,
		l.above("spec.retainPods"):    ownPods && fn.Spec.RetainPods > int(l),
		l.above(scaling + "MinScale"): !pooled && strategy.MinScale > int(l),
		l.above(scaling + "MaxScale"): !pooled && strategy.MaxScale > int(l),
	})
}

// CappedOfEnvironment is [PodLimit.CappedOfFunction] for an environment.
func (l PodLimit) CappedOfEnvironment(env *fv1.Environment) []string {
	return status.Fields(map[string]bool{l.above("spec.poolsize"): l.PoolSize(env) < PoolSize(env)})
}

func (l PodLimit) above(field string) string {
	return fmt.Sprintf("%s above %d (the profile's functionPods)", field, l)
}
