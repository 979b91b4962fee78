package builders

import (
	"context"
	"errors"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/sleep"
)

const reconcileTimeout = 30 * time.Second

var errNoAccount = errors.New("the ServiceAccount " + fv1.FissionBuilderSA + " does not exist")

func (f *Fleet) reconcile(ctx context.Context, key string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	switch key {
	case orphansKey:
		return 0, f.deleteOrphans(ctx)
	case deadPodsKey:
		return f.deleteDeadPods(ctx)
	default:
		defer f.changed()
		return f.reconcileEnvironment(ctx, key)
	}
}

// reconcileEnvironment writes the Environment's Deployment, notes how that went for [Fleet.Find], and then writes its Service.
func (f *Fleet) reconcileEnvironment(ctx context.Context, name string) (time.Duration, error) {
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
	// A conflict means only that our cache lags, which is not worth telling a Package's owner.
	if !apierrors.IsConflict(err) {
		state.err = err
	}
	f.mu.Lock()
	f.states[name] = state
	f.mu.Unlock()
	switch {
	case state.invalid, errors.Is(err, errNoAccount), errors.Is(err, errNoGrant):
		// No retry is needed, since a watch tells when the cause is gone.
		return 0, nil
	case err != nil:
		return 0, err
	}
	wanted := f.factory.service(env)
	return state.again, managed.EnsureService(ctx, f.factory.proc.Kube.CoreV1().Services(env.Namespace), f.services.Get(wanted.Name), wanted)
}

// ensureDeployment fills in the state, except for its error.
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
	credentials, err := f.factory.credentials(account)
	if err != nil {
		return err
	}
	client := f.factory.proc.Kube.AppsV1().Deployments(env.Namespace)
	current := f.deployments.Get(objectName(env))
	wanted, err := f.factory.deployment(env, credentials, state.policy)
	if err != nil {
		// No rollout will replace the running pod. So if the policy forbids that pod too, its Deployment must go.
		if current != nil && current.DeletionTimestamp == nil && state.policy.Forbids(current.Spec.Template.Annotations, err) {
			return managed.Delete(ctx, client, current)
		}
		state.invalid = true
		return err
	}
	state.template = wanted.Spec.Template.Annotations[templateAnnotation]

	if current != nil && !equality.Semantic.DeepEqual(current.Spec.Selector, wanted.Spec.Selector) {
		// A selector cannot be changed. The deletion queues the Environment again.
		return managed.Delete(ctx, client, current)
	}
	state.asleep, state.again = f.shouldSleep(env.Name, current)
	version := podpolicy.Version{Annotation: templateAnnotation, Value: state.template}
	state.halted = state.policy.Halts(version, []*appsv1.Deployment{current}, f.pods.List())
	podpolicy.RecordHalt(current, wanted, version, state.halted)
	if state.asleep || state.halted {
		wanted.Spec.Replicas = new(int32(0))
	}
	err = managed.EnsureDeployment(ctx, client, current, wanted)
	state.invalid = apierrors.IsInvalid(err)
	return err
}

// shouldSleep reports whether the builder must be scaled to zero now, or else when to ask again.
func (f *Fleet) shouldSleep(environment string, current *appsv1.Deployment) (due bool, again time.Duration) {
	building := f.building(environment)
	f.mu.Lock()
	defer f.mu.Unlock()
	timer := f.sleepTimerLocked(environment)
	if building {
		timer.Use(time.Now())
	}
	due, again = timer.Due(current, time.Now())
	if due {
		// This cannot wait for the end of the reconcile, or [Fleet.Find] would give a build the pod that is about to go.
		state := f.states[environment]
		state.asleep = true
		f.states[environment] = state
	}
	return due, again
}

func (f *Fleet) sleepTimerLocked(environment string) *sleep.Timer {
	if f.sleep[environment] == nil {
		f.sleep[environment] = new(sleep.NewTimer(time.Now()))
	}
	f.sleep[environment].IdleTime = f.idleTime
	return f.sleep[environment]
}
