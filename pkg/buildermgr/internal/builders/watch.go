package builders

import (
	"context"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// watchOnce starts the watch behind one of the fleet's caches, unless it runs already. For an update, touched hears of
// both versions.
func watchOnce[T tenancy.Object](ctx context.Context, f *Fleet, field **tenancy.Cache[T], kind tenancy.Kind[T], touched func(T)) error {
	if *field != nil {
		return nil
	}
	cache, err := tenancy.Watch(ctx, f.tenant, kind, func(before, after T) {
		var none T
		for _, object := range []T{before, after} {
			if object != none {
				touched(object)
			}
		}
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	*field = cache
	return err
}

func (f *Factory) deploymentKind() tenancy.Kind[*appsv1.Deployment] {
	return tenancy.Kind[*appsv1.Deployment]{
		Resource: "deployments", Client: tenancy.ClientFor(f.proc.Kube.AppsV1().Deployments), LabelSelector: wellknown.BuilderSelector,
	}
}

func (f *Factory) serviceKind() tenancy.Kind[*corev1.Service] {
	return tenancy.Kind[*corev1.Service]{
		Resource: "services", Client: tenancy.ClientFor(f.proc.Kube.CoreV1().Services), LabelSelector: wellknown.BuilderSelector,
	}
}

// watchObjects watches the builders' Deployments and Services. That is needed once an Environment asks for a builder,
// or one is left over.
func (f *Fleet) watchObjects(ctx context.Context) error {
	err := watchOnce(ctx, f, &f.deployments, f.factory.deploymentKind(), func(deployment *appsv1.Deployment) { f.queueOwner(deployment) })
	if err != nil {
		return err
	}
	return watchOnce(ctx, f, &f.services, f.factory.serviceKind(), func(service *corev1.Service) { f.queueOwner(service) })
}

// watchObjectsIfAnyExist looks once for builders that were made earlier, so that a tenant without any costs no
// watch of them.
func (f *Fleet) watchObjectsIfAnyExist(ctx context.Context) error {
	if f.checkedForLeftovers {
		return nil
	}
	found, err := tenancy.Exists(ctx, f.tenant, f.factory.deploymentKind())
	if err == nil && !found {
		found, err = tenancy.Exists(ctx, f.tenant, f.factory.serviceKind())
	}
	if found {
		err = f.watchObjects(ctx)
	}
	f.checkedForLeftovers = err == nil
	return err
}

// watchPods watches the builders' pods and their ServiceAccount. That is needed once an Environment asks for a builder.
func (f *Fleet) watchPods(ctx context.Context) error {
	core := f.factory.proc.Kube.CoreV1()
	err := watchOnce(ctx, f, &f.accounts, tenancy.Kind[*corev1.ServiceAccount]{
		Resource: "serviceaccounts", Client: tenancy.ClientFor(core.ServiceAccounts), FieldSelector: "metadata.name=" + fv1.FissionBuilderSA,
	}, func(*corev1.ServiceAccount) { f.queueAll() })
	if err != nil || f.pods != nil {
		return err
	}
	pods, err := tenancy.Watch(ctx, f.tenant, tenancy.Kind[*corev1.Pod]{
		Resource: "pods", Client: tenancy.ClientFor(core.Pods), LabelSelector: wellknown.BuilderSelector, Trim: trimPod,
	}, func(before, after *corev1.Pod) {
		f.memory.PodChanged(before, after)
		if after != nil && podstatus.AgentFailure(after) != nil {
			f.queueOwner(after)
		}
		f.queue.Add(deadPodsKey)
		f.changed()
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pods = pods
	return err
}

// queueOwner queues the Environment whose builder the object belongs to, and a search for orphans in case there is none.
func (f *Fleet) queueOwner(object metav1.Object) {
	for _, env := range f.environments.List() {
		if object.GetLabels()[environmentLabel] == string(env.UID) {
			f.queue.Add(env.Name)
		}
	}
	f.queue.Add(orphansKey)
}

// trimPod also keeps the IDs of the pod's images, which decide whose dependencies a build may reuse.
func trimPod(pod *corev1.Pod) {
	containers := slices.Clone(pod.Status.ContainerStatuses)
	metering.TrimMeteredPod(pod)
	for i, container := range containers {
		pod.Status.ContainerStatuses[i].ImageID = container.ImageID
	}
}
