// Package expose keeps the Ingresses and HTTPRoutes that triggers ask for. They live in the install
// namespace, beside the router's Service, so no owner reference can tie them to their triggers.
package expose

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const (
	fieldManager = "fission-router"
	// sweepEvery is for deletions that failed. A sweep that finds nothing makes no request.
	sweepEvery = 30 * time.Second
)

// Options are the operator's settings.
type Options struct {
	Client dynamic.Interface
	Log    logr.Logger
	// Namespace is the install namespace.
	Namespace      string
	GatewayAPI     bool
	DefaultGateway []fv1.GatewayParentRef
}

// Owners is what a keeper needs to know of triggers and tenants.
type Owners struct {
	// Exists reports whether the namespace is, or is about to be, a tenant.
	Exists func(namespace string) bool
	// Changed hears that a trigger's object has changed, so that [Keeper.Keep] is due. It must not block.
	Changed func(trigger types.NamespacedName)
}

// Problem tells a trigger's owner why it is not exposed. It is empty if all is as asked.
type Problem string

// Keeper serves one term of the leader.
type Keeper struct {
	options Options
	owners  Owners
	kinds   map[fv1.RouteProviderType]*kind
	sweep   chan struct{}
}

// NewKeeper returns a keeper that must be run.
func NewKeeper(options Options, owners Owners) *Keeper {
	k := &Keeper{options: options, owners: owners, kinds: map[fv1.RouteProviderType]*kind{}, sweep: make(chan struct{}, 1)}
	k.kinds[fv1.RouteProviderIngress] = newKind(options, "Ingress", networkingv1.SchemeGroupVersion.WithResource("ingresses"))
	if options.GatewayAPI {
		resource := schema.GroupVersion(gatewayv1.GroupVersion).WithResource("httproutes")
		k.kinds[fv1.RouteProviderGateway] = newKind(options, "HTTPRoute", resource)
	}
	return k
}

// Run watches the objects and deletes those of former tenants, until ctx ends. It calls started once each kind
// has been listed, or has failed to be: a missing CRD must not hold up the rest.
func (k *Keeper) Run(ctx context.Context, started func()) {
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, kind := range k.kinds {
		watches.Go(func() {
			kind.watch(ctx, k.options.Log, func(trigger types.NamespacedName) {
				if k.owners.Changed(trigger); !k.owners.Exists(trigger.Namespace) {
					k.LookForOrphans()
				}
			})
		})
	}
	for _, kind := range k.kinds {
		kind.awaitFirstList(ctx)
	}
	started()

	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		k.deleteOrphans(ctx)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-k.sweep:
		}
	}
}

// LookForOrphans is for when a tenant has ended. It does not block.
func (k *Keeper) LookForOrphans() {
	select {
	case k.sweep <- struct{}{}:
	default:
	}
}

func (k *Keeper) deleteOrphans(ctx context.Context) {
	for _, kind := range k.kinds {
		for _, namespace := range kind.informer.GetIndexer().ListIndexFuncValues(byNamespace) {
			if k.owners.Exists(namespace) {
				continue
			}
			for _, object := range kind.find(byNamespace, namespace) {
				if err := kind.delete(ctx, object); err != nil && ctx.Err() == nil {
					k.options.Log.Error(err, "cannot remove what a former tenant exposed; retrying", "namespace", namespace)
				}
			}
		}
	}
}

// Triggers names the triggers of a namespace that have an object, whether or not they still exist.
func (k *Keeper) Triggers(namespace string) (names []string) {
	for _, kind := range k.kinds {
		for _, object := range kind.find(byNamespace, namespace) {
			names = append(names, owner(object).Name)
		}
	}
	return names
}

// Keep makes the object that the trigger asks for, if any, and then deletes its others. The trigger is nil if it
// is to have none. An error is worth a retry.
func (k *Keeper) Keep(ctx context.Context, name types.NamespacedName, trigger *fv1.HTTPTrigger) (problem Problem, err error) {
	asked := provider(trigger)
	wantedKind, wantedName := k.kinds[asked], ""
	switch {
	case asked == "":
	case wantedKind == nil:
		problem = "an HTTPRoute is asked for, but this installation has the Gateway API turned off (GATEWAY_API_ENABLED)"
	case asked == fv1.RouteProviderGateway && len(parents(trigger.Spec.RouteConfig, k.options.DefaultGateway)) == 0:
		problem = "routeConfig names no Gateway, and this installation has no default (GATEWAY_DEFAULT_PARENTREF)"
	default:
		if wantedName, err = k.apply(ctx, wantedKind, trigger); err != nil {
			problem = Problem(fmt.Sprintf("the %s cannot be written: %v", wantedKind.name, err))
		}
		if apierrors.IsInvalid(err) {
			err = nil
		}
	}
	if problem != "" {
		// What carries the traffic stays until its replacement exists.
		return problem, err
	}

	for _, kind := range k.kinds {
		for _, object := range kind.find(byTrigger, name.String()) {
			if kind != wantedKind || object.GetName() != wantedName {
				err = errors.Join(err, kind.delete(ctx, object))
			}
		}
	}
	return problem, err
}

func (k *Keeper) apply(ctx context.Context, kind *kind, trigger *fv1.HTTPTrigger) (name string, err error) {
	wanted, err := k.compose(kind, trigger)
	if err != nil {
		return "", err
	}
	// What the API server and controllers add is no drift.
	cached, _, _ := kind.informer.GetStore().Get(wanted)
	if actual, ok := cached.(*unstructured.Unstructured); !ok || !equality.Semantic.DeepDerivative(wanted.Object, actual.Object) {
		_, err = kind.client.Apply(ctx, wanted.GetName(), wanted, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	}
	return wanted.GetName(), err
}
