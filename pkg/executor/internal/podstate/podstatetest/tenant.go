// Package podstatetest fills a real store with the objects of one tenant, for table tests of what reads it. The tenant has
// the Environment "node" and the Function "hello", and each pod's UID is its name.
package podstatetest

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// The UIDs of the tenant's Function and Environment, and of the stand-in that [Tenant.AddStandIn] adds.
const (
	FunctionUID    types.UID = "function-uid"
	EnvironmentUID types.UID = "environment-uid"
	StandInUID     types.UID = "stand-in-uid"
)

// Now is when each plan is made. Unless a test says otherwise, all that it finds happened at LongAgo.
var (
	Now     = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	LongAgo = Ago(time.Hour)
)

// Ago is that long before [Now].
func Ago(d time.Duration) time.Time { return Now.Add(-d) }

// Ref names a pod.
func Ref(name string) podstate.Ref { return podstate.Ref{Name: name, UID: types.UID(name)} }

// Policy is that of a profile.
func Policy(given profile.Profile) podpolicy.Policy {
	return podpolicy.For(&given, &corev1.Namespace{})
}

// Cache is a [revision.Cache]. A nil one has not been listed.
type Cache[T any] map[string]T

// Get implements [revision.Cache].
func (c Cache[T]) Get(name string) (T, bool) { return c[name], c != nil }

// Events is a [podstate.Listener] that records what it hears.
type Events struct {
	Functions, Environments, Woken []types.UID
	NeedsKeys                      bool
	// OnWake, if set, hears of each wake-up too.
	OnWake func(types.UID)
}

// QueueFunction implements [podstate.Listener].
func (e *Events) QueueFunction(uid types.UID) { e.Functions = append(e.Functions, uid) }

// QueueEnvironment implements [podstate.Listener].
func (e *Events) QueueEnvironment(uid types.UID) { e.Environments = append(e.Environments, uid) }

// Wake implements [podstate.Listener].
func (e *Events) Wake(uid types.UID) {
	e.Woken = append(e.Woken, uid)
	if e.OnWake != nil {
		e.OnWake(uid)
	}
}

// NeedKeys implements [podstate.Listener].
func (e *Events) NeedKeys(needed bool) { e.NeedsKeys = needed }

// Tenant is a store and what it reads from outside.
type Tenant struct {
	Store       *podstate.Store
	Objects     *objects.Builder
	Events      Events
	Credentials string
	Packages    Cache[*fv1.Package]
	// Function and Environment are the newest versions that the store was given.
	Function    *fv1.Function
	Environment *fv1.Environment

	t       testing.TB
	profile podstate.Profile
	routers podstate.RouterReports
}

// New returns a provisioned tenant without pods, whose pool of three has been validated.
func New(t testing.TB, executor fv1.ExecutorType) *Tenant { return NewAt(t, executor, LongAgo) }

// NewAt is [New] for a tenant that the leader has served only since then.
func NewAt(t testing.TB, executor fv1.ExecutorType, added time.Time) *Tenant {
	builder := objects.NewBuilder(role.Pods{})
	pkg := &fv1.Package{Status: fv1.PackageStatus{BuildStatus: fv1.BuildStatusNone}}
	revision.TrimPackage(pkg)
	n := &Tenant{t: t, Objects: builder, Credentials: "credentials", Packages: Cache[*fv1.Package]{"code": pkg}}
	none := Cache[*metav1.PartialObjectMetadata]{}
	n.Store = podstate.NewStore(podstate.Config{
		Objects:     builder,
		Timings:     timing.Timings{}.WithDefaults(),
		References:  revision.References{Packages: n.Packages, Secrets: none, ConfigMaps: none},
		Credentials: func() string { return n.Credentials },
		Routers:     &n.routers,
		Listener:    &n.Events,
	}, added)
	n.EditProfile(func(p *podstate.Profile) { p.PodLimit = 1000 })

	n.Environment = &fv1.Environment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "node", UID: EnvironmentUID},
		Spec:       fv1.EnvironmentSpec{Version: 3, Poolsize: 3, Runtime: fv1.Runtime{Image: "node"}},
	}
	n.EditEnvironment(func(*fv1.Environment) {})
	n.ValidatePool(nil)

	n.Function = &fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "hello", UID: FunctionUID}}
	n.EditFunction(func(fn *fv1.Function) {
		fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = executor
		if executor == fv1.ExecutorTypeContainer {
			fn.Spec.PodSpec = &corev1.PodSpec{Containers: []corev1.Container{{Name: "hello", Image: "hello", Ports: []corev1.ContainerPort{{ContainerPort: 9000}}}}}
		} else {
			fn.Spec.Environment.Name = "node"
			fn.Spec.Package.PackageRef.Name = "code"
		}
	})
	return n
}

// Snapshot is the function's at [Now].
func (n *Tenant) Snapshot() podstate.FunctionSnapshot { return n.Store.Function(FunctionUID, Now) }

// PoolSnapshot is the environment's at [Now].
func (n *Tenant) PoolSnapshot() podstate.PoolSnapshot { return n.Store.Pool(EnvironmentUID, Now) }

// EditFunction makes the function's next generation.
func (n *Tenant) EditFunction(edit func(*fv1.Function)) {
	before := n.Function
	n.Function = before.DeepCopy()
	n.Function.Generation++
	edit(n.Function)
	n.Store.Functions.Changed(before, n.Function, LongAgo)
}

// AddStandIn adds a stand-in for the function, with its spec and annotations, unless edit changes those.
func (n *Tenant) AddStandIn(edit func(*fv1.Function)) {
	standIn := n.Function.DeepCopy()
	standIn.Name, standIn.UID = "hello-r2", StandInUID
	standIn.Labels = map[string]string{annotation.StandInLabel: n.Function.Name}
	if edit != nil {
		edit(standIn)
	}
	n.Store.Functions.Changed(nil, standIn, LongAgo)
}

// Transferable returns the stand-in's pods that the function may take.
func (n *Tenant) Transferable() []podstate.Pod {
	return n.Snapshot().Transferable(n.Store.Function(StandInUID, Now))
}

// EditEnvironment makes the environment's next generation, which has not been validated.
func (n *Tenant) EditEnvironment(edit func(*fv1.Environment)) {
	before := n.Environment
	n.Environment = before.DeepCopy()
	n.Environment.Generation++
	edit(n.Environment)
	n.Store.Environments.Changed(before, n.Environment, LongAgo)
}

// EditProfile changes the profile.
func (n *Tenant) EditProfile(edit func(*podstate.Profile)) {
	edit(&n.profile)
	n.Store.SetProfile(n.profile, false)
}

// DeleteFunction deletes the function.
func (n *Tenant) DeleteFunction() { n.Store.Functions.Changed(n.Function, nil, Now) }

// DeleteEnvironment deletes the environment.
func (n *Tenant) DeleteEnvironment() { n.Store.Environments.Changed(n.Environment, nil, Now) }

// MakeInfinite has the environment's functions share one pod.
func (n *Tenant) MakeInfinite() {
	n.EditEnvironment(func(env *fv1.Environment) {
		env.Spec.AllowedFunctionsPerContainer = fv1.AllowedFunctionsPerContainerInfinite
	})
	n.ValidatePool(nil)
}

// SetIdleTime lets the tenant sleep.
func (n *Tenant) SetIdleTime(d time.Duration) {
	n.EditProfile(func(p *podstate.Profile) { p.IdleTime = d })
}

// ValidatePool records a result for the present epoch. Without edit it is a success.
func (n *Tenant) ValidatePool(edit func(*podstate.Validation)) {
	result := podstate.Validation{Epoch: n.PoolSnapshot().Environment.Validation.Epoch}
	if edit != nil {
		edit(&result)
	}
	n.Store.Environments.SetValidation(EnvironmentUID, result)
}

// ReportUntil has the only router report on all calls until then.
func (n *Tenant) ReportUntil(then time.Time) {
	n.routers.Record(executorapi.Activity{Router: "router", Sequence: 1, Authenticates: true}, then)
	n.routers.Record(executorapi.Activity{Router: "router", Sequence: 2, Authenticates: true}, Now)
}

// EarlierRouterReports has a router of an earlier release report then. Its reports have no name.
func (n *Tenant) EarlierRouterReports(then time.Time) {
	n.routers.Record(executorapi.Activity{}, then)
}

// Expose says whether the tenant should be isolated on a cluster that enforces no NetworkPolicy.
func (n *Tenant) Expose(exposed bool) {
	n.EditProfile(func(p *podstate.Profile) { p.Policy.Exposed = exposed })
	n.ValidatePool(nil)
}

// WantedPool is the pool's Deployment as it would be built now.
func (n *Tenant) WantedPool() *appsv1.Deployment {
	pool, err := n.Objects.Pool(n.Environment, n.Credentials, n.profile.Policy)
	require.NoError(n.t, err)
	return pool
}

// WantedDeployment is the function's Deployment as it would be built now, without a replica count.
func (n *Tenant) WantedDeployment() (deployment *appsv1.Deployment) {
	r := n.Snapshot().Revision
	var err error
	if r.Environment == nil {
		deployment, err = n.Objects.Container(r.Function, r.Inputs, r.Content, r.Policy)
	} else {
		deployment, err = n.Objects.NewDeploy(r.Function, r.Environment, r.Inputs, r.Credentials, r.Content, r.Policy)
	}
	require.NoError(n.t, err)
	return deployment
}

// AddDeployment gives the store the Deployment with that many replicas, and returns it.
func (n *Tenant) AddDeployment(deployment *appsv1.Deployment, replicas int32) *appsv1.Deployment {
	deployment.UID = types.UID(deployment.Name)
	deployment.Spec.Replicas = &replicas
	n.Store.DeploymentChanged(nil, deployment)
	return deployment
}

// QuotaRefuses gives the Deployment the status of one whose pods are not admitted.
func QuotaRefuses(deployment *appsv1.Deployment) *appsv1.Deployment {
	deployment.Status.Conditions = []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: "exceeded quota: small"},
	}
	return deployment
}
