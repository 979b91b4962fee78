package functions

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// reconcileEnvironment keeps an environment's pool, or deletes that of one that is gone.
func (t *tenant) reconcileEnvironment(ctx context.Context, key string) (time.Duration, error) {
	uid := types.UID(key)
	needed := func() need {
		if env := t.environments[uid]; env != nil && objects.PoolSize(env.Environment) > 0 {
			return pools
		}
		return noWorkloads
	}
	var watched need
	t.locked(func() { watched = needed() })
	listing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := t.watchFor(listing, nil, watched); err != nil {
		return 0, err
	}
	var todo plan
	t.locked(func() {
		// Otherwise it has changed, and is queued again.
		if needed() <= watched {
			t.planEnvironment(&todo, uid)
		}
	})
	return todo.run(ctx)
}

func (t *tenant) planEnvironment(todo *plan, uid types.UID) {
	client := t.Kube.AppsV1().Deployments(t.namespace)
	env := t.environments[uid]
	if env == nil {
		deleteAll(todo, client, t.deployments.of(uid))
		t.planReplacements(todo, podOwner{uid: uid})
		return
	}
	t.planReplacements(todo, t.environmentAsOwner(env))
	credentials := t.provisioner.Credentials(t.namespace)
	if credentials == "" {
		t.endForbidden(todo, uid, nil)
		return
	}
	for _, p := range t.pods.of(uid) {
		if p.labelledServed() && podstatus.RuntimeRestarted(p.Pod) {
			t.deletePod(todo, p)
		} else if p.labelledServed() {
			t.unloadStrangers(todo, p)
		}
	}
	t.notePool(env, credentials)

	object, policy := env.Environment, t.policy
	wanted, err := t.Objects.Pool(object, credentials, policy)
	env.verdict = err
	existing := t.endForbidden(todo, uid, err)
	var unjudged bool
	if err != nil {
		t.notePoolProblem(env, invalid(err))
	} else {
		current, others := pickDeployment(existing, wanted)
		deleteAll(todo, client, others)
		t.podLimit.ResizePool(wanted, object)
		if t.sleeps(todo, current) && !t.mayHaveCalls(todo, env, current) {
			wanted.Spec.Replicas = new(int32(0))
		}
		todo.do(func(ctx context.Context) (err error) {
			if current == nil && objects.PoolSize(object) == 0 {
				err = t.tryPool(ctx, env, object, wanted)
				unjudged = err != nil && refused(err) == nil
			} else {
				err = managed.EnsureDeployment(ctx, client, current, wanted)
			}
			if verdict := refused(err); verdict != nil || err == nil {
				t.change(func() {
					// Otherwise the verdict is out of date, and the environment is queued again.
					if env.Generation == object.Generation && t.policy == policy {
						t.notePoolProblem(env, verdict)
					}
				})
			}
			return unlessInvalid(err)
		})
	}

	todo.do(func(ctx context.Context) error {
		if unjudged {
			// The next try would take Ready for a verdict.
			return nil
		}
		r := report{ignored: objects.IgnoredOfEnvironment(object)}
		t.locked(func() {
			r.ignored = append(r.ignored, t.podLimit.CappedOfEnvironment(object)...)
			message := fmt.Sprintf("the pool keeps %d pods", t.podLimit.PoolSize(object))
			if t.sleep.IdleTime > 0 {
				message += " while the tenant is in use"
			}
			r.add(readyCondition, t.poolProblem(env), "PoolConfigured", message)
		})
		wait, err := writeStatus(ctx, &env.status, t.Fission.CoreV1().Environments(t.namespace), object, object.Status.Conditions, r)
		todo.revisit(wait)
		return err
	})
}

// tryPool has the API server judge a pool of no pods without storing it, which would cost every idle tenant a
// Deployment and a ReplicaSet. One verdict in its favour lasts as long as the spec.
func (t *tenant) tryPool(ctx context.Context, env *environment, object *fv1.Environment, pool *appsv1.Deployment) error {
	ready := meta.FindStatusCondition(object.Status.Conditions, readyCondition)
	if env.accepted == object.Generation || ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == object.Generation {
		return nil
	}
	_, err := t.Kube.AppsV1().Deployments(t.namespace).Create(ctx, pool, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("writing %s: %w", pool.Name, err)
	}
	env.accepted = object.Generation
	return nil
}

// notePool reconciles the environment's functions when something that they depend on has changed about the
// pool, and not at each event of its pods.
func (t *tenant) notePool(env *environment, credentials string) {
	summary := fmt.Sprint(t.rolledOut(env, credentials), t.poolProblem(env))
	if summary != env.summary {
		env.summary = summary
		t.reconcileFunctionsOf(env)
	}
}

func (t *tenant) notePoolProblem(env *environment, found *problem) {
	if (found == nil) != (env.invalid == nil) || found != nil && found.message != env.invalid.message {
		t.reconcileFunctionsOf(env)
	}
	env.invalid = found
}

// forgetVerdicts drops what was found wrong with the environment and its functions, after a change of its spec or of
// the policy. It needs the lock.
func (t *tenant) forgetVerdicts(env *environment) {
	env.verdict, env.invalid = nil, validating()
	for _, f := range t.functions {
		if f.Spec.Environment.Name == env.Name {
			f.forgetVerdict()
		}
	}
}

// poolProblem says why the pool has no pod to give. It needs the lock.
func (t *tenant) poolProblem(env *environment) *problem {
	pods := slices.DeleteFunc(t.pods.of(env.UID), func(p *pod) bool { return p.Annotations[objects.EnvironmentAnnotation] != env.hash })
	if env.invalid != nil {
		pools := slices.DeleteFunc(t.deployments.of(env.UID), func(d *appsv1.Deployment) bool {
			return d.Spec.Template.Annotations[objects.EnvironmentAnnotation] != env.hash
		})
		return despiteUnknownProfile(env.invalid, pools, pods)
	}
	if slices.ContainsFunc(pods, func(p *pod) bool { return podstatus.Reachable(p.Pod) && !p.leaving() }) {
		return nil
	}
	return trouble(t.deployments.of(env.UID), pods)
}

// rolledOut reports whether the environment's present spec and the credentials are known to give working
// pods, so that earlier ones can go. It needs the lock.
func (t *tenant) rolledOut(env *environment, credentials string) bool {
	present := env.hash + credentials
	if env.proven != present && (objects.PoolSize(env.Environment) == 0 && env.invalid == nil || len(t.available(env, credentials)) > 0) {
		env.proven = present
	}
	return env.proven == present
}

// available returns the pool's pods that can be specialized now, oldest first. It needs the lock.
func (t *tenant) available(env *environment, credentials string) []*pod {
	return slices.DeleteFunc(t.pods.of(env.UID), func(p *pod) bool {
		retired := p.detached() && !p.labelledServed()
		return p.state != asLabelled || retired || p.Labels[fv1.MANAGED] != "true" || !podstatus.Reachable(p.Pod) || t.policy.Ends(p.Annotations, nil) ||
			p.Annotations[objects.EnvironmentAnnotation] != env.hash || p.Annotations[wellknown.CredentialsAnnotation] != credentials
	})
}

// unloadStrangers takes the functions that are gone off a shared pod.
func (t *tenant) unloadStrangers(todo *plan, p *pod) {
	for key := range p.Annotations {
		if uid, ok := strings.CutPrefix(key, wellknown.LoadedAnnotationPrefix); ok && t.functions[types.UID(uid)] == nil {
			t.unload(todo, p, types.UID(uid))
		}
	}
}

// pickDeployment finds the Deployment that can become the wanted one, whoever made it, and gives wanted its name and
// selector, which cannot change.
func pickDeployment(existing []*appsv1.Deployment, wanted *appsv1.Deployment) (current *appsv1.Deployment, others []*appsv1.Deployment) {
	for _, candidate := range existing {
		selector, err := metav1.LabelSelectorAsSelector(candidate.Spec.Selector)
		if current == nil && err == nil && candidate.DeletionTimestamp == nil && selector.Matches(labels.Set(wanted.Spec.Template.Labels)) {
			current = candidate
			wanted.Name, wanted.Spec.Selector = candidate.Name, candidate.Spec.Selector
		} else {
			others = append(others, candidate)
		}
	}
	return current, others
}
