package builders

import (
	"context"
	"errors"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/sleep"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const reconcileTimeout = 30 * time.Second

var errNoAccount = errors.New("the ServiceAccount " + fv1.FissionBuilderSA + " does not exist")

func (f *Fleet) reconcile(ctx context.Context, name string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	if name == orphansKey {
		return 0, f.deleteOrphans(ctx)
	}
	if name == deadPodsKey {
		return f.deleteDeadPods(ctx)
	}
	defer f.changed()

	env := f.environments.Get(name)
	if env == nil || whyNoBuilder(env) != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.states, name)
		delete(f.sleep, name)
		return 0, nil
	}
	f.mu.Lock()
	state := builderState{environment: env.UID, generation: env.Generation, policy: f.policy}
	f.mu.Unlock()
	err := f.ensureDeployment(ctx, env, &state)
	if !apierrors.IsConflict(err) {
		state.err = err
	}
	f.mu.Lock()
	f.states[name] = state
	f.mu.Unlock()
	switch {
	case state.invalid, errors.Is(err, errNoAccount), errors.Is(err, errNoGrant):
		// A watch tells when that is mended.
		return 0, nil
	case err != nil:
		return 0, err
	}
	services, wanted := f.factory.proc.Kube.CoreV1().Services(env.Namespace), f.factory.service(env)
	return state.again, managed.EnsureService(ctx, services, f.services.Get(wanted.Name), wanted)
}

func (f *Fleet) ensureDeployment(ctx context.Context, env *fv1.Environment, state *builderState) error {
	if err := f.watchObjects(ctx); err != nil {
		return err
	}
	if err := f.watchPods(ctx); err != nil {
		return err
	}
	account := f.accounts.Get(fv1.FissionBuilderSA)
	if account == nil {
		return errNoAccount
	}
	keys, granted := f.factory.keys.Load(env.Namespace)
	if !granted {
		return errNoGrant
	}
	wanted, err := f.factory.deployment(env, digest.Short([]any{keys, account.UID}), state.policy)
	client := f.factory.proc.Kube.AppsV1().Deployments(env.Namespace)
	current := f.deployments.Get(objectName(env))
	if err != nil {
		// With a successor, the rollout would end the pod.
		if current != nil && current.DeletionTimestamp == nil && state.policy.Ends(current.Spec.Template.Annotations, err) {
			return managed.Delete(ctx, client, current)
		}
		state.invalid = true
		return err
	}
	state.template = wanted.Spec.Template.Annotations[templateAnnotation]

	if current != nil && !equality.Semantic.DeepEqual(current.Spec.Selector, wanted.Spec.Selector) {
		// A selector cannot be changed.
		return managed.Delete(ctx, client, current)
	}
	if state.asleep, state.again = f.shouldSleep(env.Name, current); state.asleep {
		wanted.Spec.Replicas = new(int32(0))
	}
	err = managed.EnsureDeployment(ctx, client, current, wanted)
	state.invalid = apierrors.IsInvalid(err)
	return err
}

// sleepTimerLocked needs the lock.
func (f *Fleet) sleepTimerLocked(environment string) *sleep.Timer {
	if f.sleep[environment] == nil {
		f.sleep[environment] = new(sleep.NewTimer(time.Now()))
	}
	f.sleep[environment].IdleTime = f.idleTime
	return f.sleep[environment]
}

func (f *Fleet) shouldSleep(environment string, current *appsv1.Deployment) (due bool, again time.Duration) {
	building := f.building(environment)
	f.mu.Lock()
	defer f.mu.Unlock()
	if building {
		f.sleepTimerLocked(environment).Use(time.Now())
	}
	if due, again = f.sleepTimerLocked(environment).Due(current, time.Now()); due {
		// Now, so that no build is given the pod that is about to go.
		state := f.states[environment]
		state.asleep = true
		f.states[environment] = state
	}
	return due, again
}

// deleteOrphans removes the builders of Environments that are gone or want none, and those of stock Fission.
func (f *Fleet) deleteOrphans(ctx context.Context) error {
	if err := f.watchObjectsIfAnyExist(ctx); err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, env := range f.environments.List() {
		wanted[objectName(env)] = whyNoBuilder(env) == nil
	}
	kube, namespace := f.factory.proc.Kube, f.tenant.Name()
	return errors.Join(
		deleteOthers(ctx, kube.AppsV1().Deployments(namespace), f.deployments, wanted),
		deleteOthers(ctx, kube.CoreV1().Services(namespace), f.services, wanted),
	)
}

func deleteOthers[T tenancy.Object](ctx context.Context, client managed.Deleter, cache *tenancy.Cache[T], wanted map[string]bool) (err error) {
	for _, object := range cache.List() {
		if !wanted[object.GetName()] && object.GetDeletionTimestamp() == nil {
			err = errors.Join(err, managed.Delete(ctx, client, object))
		}
	}
	return err
}
