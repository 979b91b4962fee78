package podstate

import (
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/sleep"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// Tenant is the part of a snapshot that is the same for all owners.
type Tenant struct {
	Profile
	Objects *objects.Builder
	Timings timing.Timings
	// Credentials is empty while the tenant may have no pod.
	Credentials string

	// added is when this leader began to serve the tenant.
	added time.Time
	// reportedUntil is [RouterReports.CompleteUntil].
	reportedUntil time.Time
	sleep         sleep.Timer
	hasWaiters    bool
}

// Workloads are the objects of one Function or Environment, oldest first.
type Workloads struct {
	Owner       types.UID
	Pods        []Pod
	Deployments []*appsv1.Deployment
}

// PoolSnapshot is one Environment and its pool at one moment.
type PoolSnapshot struct {
	Tenant
	Workloads
	// Environment is nil if it is gone. What it left behind must then be deleted.
	Environment *Environment
	// RolledOut says that the present spec and credentials are known to give working pods, so that earlier ones can go.
	RolledOut bool
	// DeletedFunctions are those that are gone, but still loaded in a pod that functions share.
	DeletedFunctions []types.UID
}

// FunctionSnapshot is one Function and its pods at one moment.
type FunctionSnapshot struct {
	Tenant
	Workloads
	Services    []*corev1.Service
	Autoscalers []*autoscalingv2.HorizontalPodAutoscaler
	// SharedPods are the pods of infinite environments that have the function loaded, and are not leaving.
	SharedPods []Pod
	// Function is nil if it is gone, and the fields below are then empty.
	Function *Function
	Revision revision.Revision
	// Pool is that of Revision.Environment, and nil if that is. It does not list DeletedFunctions.
	Pool *PoolSnapshot
	// Environments has the validation of each Environment that exists, and that one of these objects was made from.
	Environments map[types.UID]Validation
}

// Pool takes a snapshot of the environment with that UID.
func (s *Store) Pool(uid types.UID, now time.Time) PoolSnapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	var callLimit time.Duration
	if env := s.Environments.byUID[uid]; env != nil && objects.Infinite(env.Environment) {
		for _, f := range s.Functions.byUID {
			if env.names(f.Function) && revision.Pooled(f.Function) {
				callLimit = max(callLimit, fnspec.CallLimit(f.Function))
			}
		}
	}
	snapshot := s.poolLocked(s.tenantLocked(now), uid, callLimit)
	for _, p := range snapshot.Pods {
		for key := range p.Annotations {
			function, loaded := strings.CutPrefix(key, wellknown.LoadedAnnotationPrefix)
			if loaded && s.Functions.byUID[types.UID(function)] == nil {
				snapshot.DeletedFunctions = append(snapshot.DeletedFunctions, types.UID(function))
			}
		}
	}
	slices.Sort(snapshot.DeletedFunctions)
	snapshot.DeletedFunctions = slices.Compact(snapshot.DeletedFunctions)
	return snapshot
}

// Function takes a snapshot of the function with that UID.
func (s *Store) Function(uid types.UID, now time.Time) FunctionSnapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.Functions.byUID[uid]
	var callLimit time.Duration
	if f != nil {
		callLimit = fnspec.CallLimit(f.Function)
	}
	snapshot := FunctionSnapshot{
		Tenant:      s.tenantLocked(now),
		Workloads:   s.workloadsLocked(uid, callLimit),
		Services:    s.services.of(uid),
		Autoscalers: s.autoscalers.of(uid),
		SharedPods:  s.sharedPodsLocked(uid, callLimit),
	}
	if f == nil {
		return snapshot
	}
	snapshot.Function = new(*f)

	inputs := revision.Inputs{Function: f.Function, References: s.cfg.References, Credentials: snapshot.Credentials, Policy: snapshot.Policy}
	if env := s.Environments.byName[f.Spec.Environment.Name]; env != nil {
		inputs.Environment = env.Environment
	}
	snapshot.Revision = revision.Resolve(inputs)
	if env := snapshot.Revision.Environment; env != nil {
		snapshot.Pool = new(s.poolLocked(snapshot.Tenant, env.UID, 0))
		if snapshot.Revision.Problem == nil && s.awaitsRoutersLocked(snapshot, now) {
			snapshot.Revision.Problem = problem.Pending(reason.Upgrading, "the function keeps its pods until all routers are upgraded", "")
		}
	}

	snapshot.Environments = map[types.UID]Validation{}
	noteEnvironment := func(labels map[string]string) {
		if env := s.Environments.byUID[types.UID(labels[fv1.ENVIRONMENT_UID])]; env != nil {
			snapshot.Environments[env.UID] = env.Validation
		}
	}
	for _, p := range snapshot.Pods {
		noteEnvironment(p.Labels)
	}
	for _, p := range snapshot.SharedPods {
		noteEnvironment(p.Labels)
	}
	for _, deployment := range snapshot.Deployments {
		noteEnvironment(deployment.Labels)
	}
	return snapshot
}

// awaitsRoutersLocked reports whether a function must keep the pods that it had before an upgrade, and get no others.
//
// Say that the upgrade also moves its Environment to this release's runtime, as it does for the console's. A new pod
// would then refuse the calls of a router that has not been replaced yet. A new leader assumes that there is one, until
// the routers have had time to find it. Such a router reports only while it has calls, so its silence must last as long.
func (s *Store) awaitsRoutersLocked(snapshot FunctionSnapshot, now time.Time) bool {
	if snapshot.UntilUnused(s.cfg.Routers.LastEarlier(), s.cfg.Timings.TakeOver, now) <= 0 {
		return false
	}
	return slices.ContainsFunc(snapshot.Pods, func(p Pod) bool {
		environment, annotated := p.Annotations[objects.EnvironmentAnnotation]
		return p.Serves() && !podstatus.HasAgent(p.Pod) && annotated && environment != snapshot.Pool.Environment.Hash
	})
}

// tenantLocked asks about the routers' reports with the lock held. A report is noted only after its pods have been
// marked as used, so the snapshot then shows every use that reportedUntil vouches for.
func (s *Store) tenantLocked(now time.Time) Tenant {
	return Tenant{
		Profile:       s.profile,
		Objects:       s.cfg.Objects,
		Timings:       s.cfg.Timings,
		Credentials:   s.cfg.Credentials(),
		added:         s.added,
		reportedUntil: s.cfg.Routers.CompleteUntil(now),
		sleep:         s.sleep,
		hasWaiters:    len(s.Functions.awaited) > 0,
	}
}

func (s *Store) workloadsLocked(owner types.UID, callLimit time.Duration) Workloads {
	return Workloads{Owner: owner, Pods: s.Pods.listLocked(owner, callLimit), Deployments: s.deployments.of(owner)}
}

// poolLocked also remembers that a rollout has given a working pod. It has then still succeeded when cold starts have
// emptied the pool.
func (s *Store) poolLocked(tenant Tenant, uid types.UID, callLimit time.Duration) PoolSnapshot {
	snapshot := PoolSnapshot{Tenant: tenant, Workloads: s.workloadsLocked(uid, callLimit)}
	env := s.Environments.byUID[uid]
	if env == nil {
		return snapshot
	}
	snapshot.Environment = new(*env)
	present := env.Hash + tenant.Credentials
	validWithoutPool := objects.PoolSize(env.Environment) == 0 && env.Validation.Problem == nil
	if env.proven != present && (validWithoutPool || len(snapshot.Available()) > 0) {
		env.proven = present
	}
	snapshot.RolledOut = env.proven == present
	return snapshot
}

func (s *Store) sharedPodsLocked(function types.UID, callLimit time.Duration) (pods []Pod) {
	for uid, env := range s.Environments.byUID {
		if !objects.Infinite(env.Environment) {
			continue
		}
		for _, object := range s.Pods.owners.of(uid) {
			p := s.Pods.byUID[object.UID]
			if !p.Leaving() && p.Holds(function) {
				p.CallLimit = max(p.CallLimit, callLimit)
				pods = append(pods, *p)
			}
		}
	}
	return pods
}
