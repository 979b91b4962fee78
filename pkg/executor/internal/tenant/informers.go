package tenant

import (
	"cmp"
	"context"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/coldstart"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// workloadKinds says which of a tenant's workloads must be watched. An idle tenant has none, and needs no watch of them.
type workloadKinds int

const (
	noWorkloads workloadKinds = iota
	// pools have Deployments and pods.
	pools
	// deployedFunctions also have Services and autoscalers.
	deployedFunctions
)

// informers feeds one tenant's objects into its store. Only Functions and Environments are watched from the start.
type informers struct {
	clients *Dependencies
	handle  *tenancy.Tenant
	store   *podstate.Store
	metrics *metrics.Tenant
	wakeups *coldstart.Wakeups
	found   adoptionCounts

	packages            lazy[*fv1.Package]
	secrets, configMaps lazy[*metav1.PartialObjectMetadata]
	pods                lazy[*corev1.Pod]
	deployments         lazy[*appsv1.Deployment]
	services            lazy[*corev1.Service]
	autoscalers         lazy[*autoscalingv2.HorizontalPodAutoscaler]
}

// watchOwners starts the informers that even an empty tenant needs.
func (in *informers) watchOwners(ctx context.Context) error {
	return reconcile.Parallel(func() error {
		_, err := tenancy.Watch(ctx, in.handle, in.clients.functionKind(), func(before, after *fv1.Function) {
			in.metrics.FunctionChanged(before, after)
			in.store.Functions.Changed(before, after, time.Now())
		})
		return err
	}, func() error {
		_, err := tenancy.Watch(ctx, in.handle, in.clients.environmentKind(), func(before, after *fv1.Environment) {
			in.store.Environments.Changed(before, after, time.Now())
		})
		return err
	})
}

// watchForStart starts the informers that a cold start of the function needs.
func (in *informers) watchForStart(ctx context.Context, fn *fv1.Function) error {
	if revision.Pooled(fn) {
		return in.watch(ctx, fn, pools)
	}
	return in.watch(ctx, fn, deployedFunctions)
}

// watchBounded is [informers.watch] for a caller whose context has no deadline.
func (in *informers) watchBounded(ctx context.Context, fn *fv1.Function, workloads workloadKinds) error {
	ctx, cancel := context.WithTimeout(ctx, in.clients.Timings.RequestTimeout)
	defer cancel()
	return in.watch(ctx, fn, workloads)
}

// watch starts the informers of the workloads, and those of what the function, if any, refers to. It waits for their lists.
func (in *informers) watch(ctx context.Context, fn *fv1.Function, workloads workloadKinds) error {
	var group errgroup.Group
	if workloads >= pools {
		watchWorkloads(ctx, &group, in, &in.pods, in.clients.podKind, in.podChanged)
		watchWorkloads(ctx, &group, in, &in.deployments, in.clients.deploymentKind, in.store.DeploymentChanged)
	}
	if workloads == deployedFunctions {
		watchWorkloads(ctx, &group, in, &in.services, in.clients.serviceKind, in.store.ServiceChanged)
		watchWorkloads(ctx, &group, in, &in.autoscalers, in.clients.autoscalerKind, in.store.AutoscalerChanged)
	}
	if fn != nil && fnspec.ExecutorType(fn) != fv1.ExecutorTypeContainer {
		watchReferences(ctx, &group, in, &in.packages, in.clients.packageKind, namesPackage)
	}
	if fn != nil && len(namesOf(fn, agentapi.Secret)) > 0 {
		watchReferences(ctx, &group, in, &in.secrets, in.clients.secretKind, namesObject(agentapi.Secret))
	}
	if fn != nil && len(namesOf(fn, agentapi.ConfigMap)) > 0 {
		watchReferences(ctx, &group, in, &in.configMaps, in.clients.configMapKind, namesObject(agentapi.ConfigMap))
	}
	return group.Wait()
}

func (in *informers) podChanged(before, after *corev1.Pod) {
	in.metrics.Memory.PodChanged(before, after)
	in.store.Pods.Changed(before, after, time.Now())
}

// watchWorkloads starts an informer of objects that the executor makes, and counts those in its first list.
func watchWorkloads[T tenancy.Object](ctx context.Context, group *errgroup.Group, in *informers, informer *lazy[T],
	kind func() tenancy.Kind[T], changed tenancy.Handler[T],
) {
	informer.start(ctx, group, in, kind, func(before, after T) {
		var none T
		if before == none && !informer.started() {
			in.found.count(after, in.store)
		}
		changed(before, after)
	})
}

// watchReferences starts an informer of objects that functions name, and has a function planned again when one of its own changes.
func watchReferences[T tenancy.Object](ctx context.Context, group *errgroup.Group, in *informers, informer *lazy[T],
	kind func() tenancy.Kind[T], names func(fn *fv1.Function, name string) bool,
) {
	informer.start(ctx, group, in, kind, func(before, after T) {
		name := cmp.Or(after, before).GetName()
		in.store.Functions.Queue(func(fn *fv1.Function) bool { return names(fn, name) })
	})
}

func namesPackage(fn *fv1.Function, name string) bool { return fn.Spec.Package.PackageRef.Name == name }

func namesObject(kind agentapi.Kind) func(*fv1.Function, string) bool {
	return func(fn *fv1.Function, name string) bool { return slices.Contains(namesOf(fn, kind), name) }
}

// namesOf lists the function's Secrets or its ConfigMaps, whether it reads them as files or as variables.
func namesOf(fn *fv1.Function, kind agentapi.Kind) (names []string) {
	// The function's conditions report a malformed annotation.
	variables, _ := fnspec.Variables(fn)
	for _, object := range slices.Concat(fnspec.Files(fn), variables) {
		if object.Kind == kind {
			names = append(names, object.Name)
		}
	}
	return names
}
