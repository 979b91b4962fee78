// Package expose writes the Ingresses and HTTPRoutes that triggers ask for. They live in the install namespace,
// beside the router's Service, so no owner reference can tie them to their triggers, and we delete them ourselves.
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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/ssa"
)

const (
	// fieldManager must stay as it is: only the manager that applied a field can take it away again.
	fieldManager = "fission-router"
	// sweepInterval is for deletions that failed. A sweep that finds nothing makes no request.
	sweepInterval = 30 * time.Second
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

// Owners is what a [Reconciler] needs to know of triggers and tenants.
type Owners struct {
	// Exists reports whether the namespace is, or is about to be, a tenant.
	Exists func(namespace string) bool
	// Changed hears that a trigger's object has changed, so that [Reconciler.Ensure] is due. It must not block.
	Changed func(trigger types.NamespacedName)
}

// Problem tells a trigger's owner why it is not exposed. It is empty if all is as asked.
type Problem string

// Reconciler writes and deletes the objects of all triggers, for one term of leadership.
type Reconciler struct {
	options Options
	owners  Owners
	kinds   map[fv1.RouteProviderType]*kind
	sweep   chan struct{}
}

// NewReconciler makes no request before [Reconciler.Run].
func NewReconciler(options Options, owners Owners) *Reconciler {
	r := &Reconciler{options: options, owners: owners, kinds: map[fv1.RouteProviderType]*kind{}, sweep: make(chan struct{}, 1)}
	r.kinds[fv1.RouteProviderIngress] = newKind(options, "Ingress", networkingv1.SchemeGroupVersion.WithResource("ingresses"), r.objectChanged)
	if options.GatewayAPI {
		resource := schema.GroupVersion(gatewayv1.GroupVersion).WithResource("httproutes")
		r.kinds[fv1.RouteProviderGateway] = newKind(options, "HTTPRoute", resource, r.objectChanged)
	}
	return r
}

func (r *Reconciler) objectChanged(trigger types.NamespacedName) {
	r.owners.Changed(trigger)
	if !r.owners.Exists(trigger.Namespace) {
		r.LookForOrphans()
	}
}

// Run watches the objects and deletes those of former tenants, until ctx ends. It calls started once each kind
// has been listed, or has failed to be: a missing CRD must not hold up the rest.
func (r *Reconciler) Run(ctx context.Context, started func()) {
	var informers sync.WaitGroup
	defer informers.Wait()
	for _, kind := range r.kinds {
		informers.Go(func() { kind.informer.Run(ctx) })
	}
	for _, kind := range r.kinds {
		kind.awaitFirstList(ctx)
	}
	started()

	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		r.deleteOrphans(ctx)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-r.sweep:
		}
	}
}

// LookForOrphans has [Reconciler.Run] delete the objects of former tenants now. It does not block.
func (r *Reconciler) LookForOrphans() {
	select {
	case r.sweep <- struct{}{}:
	default:
	}
}

func (r *Reconciler) deleteOrphans(ctx context.Context) {
	for _, kind := range r.kinds {
		for _, namespace := range kind.index.namespaces() {
			if r.owners.Exists(namespace) {
				continue
			}
			for _, name := range kind.index.triggersIn(namespace) {
				err := kind.deleteOthers(ctx, types.NamespacedName{Namespace: namespace, Name: name}, "")
				if err != nil && ctx.Err() == nil {
					r.options.Log.Error(err, "cannot remove what a former tenant exposed; retrying", "namespace", namespace)
				}
			}
		}
	}
}

// Triggers names the triggers of a namespace that have an object, whether or not they still exist.
func (r *Reconciler) Triggers(namespace string) (names []string) {
	for _, kind := range r.kinds {
		names = append(names, kind.index.triggersIn(namespace)...)
	}
	return names
}

// Ensure writes the object that the trigger asks for, if any, and then deletes the trigger's other objects. The trigger
// is nil if it is to have none. An error is worth a retry.
func (r *Reconciler) Ensure(ctx context.Context, name types.NamespacedName, trigger *fv1.HTTPTrigger) (Problem, error) {
	asked := provider(trigger)
	wantedKind := r.kinds[asked]
	// Each of these returns leaves the trigger's other objects, which carry its traffic until their replacement exists.
	switch {
	case asked == "":
	case wantedKind == nil:
		return "an HTTPRoute is asked for, but this installation has the Gateway API turned off (GATEWAY_API_ENABLED)", nil
	case asked == fv1.RouteProviderGateway && len(parents(trigger.Spec.RouteConfig, r.options.DefaultGateway)) == 0:
		return "routeConfig names no Gateway, and this installation has no default (GATEWAY_DEFAULT_PARENTREF)", nil
	default:
		if err := r.apply(ctx, wantedKind, trigger); err != nil {
			problem := Problem(fmt.Sprintf("the %s cannot be written: %v", wantedKind.groupVersionKind.Kind, err))
			if apierrors.IsInvalid(err) {
				return problem, nil
			}
			return problem, err
		}
	}

	var errs []error
	for _, kind := range r.kinds {
		wantedName := ""
		if kind == wantedKind {
			wantedName = objectName(trigger)
		}
		errs = append(errs, kind.deleteOthers(ctx, name, wantedName))
	}
	return "", errors.Join(errs...)
}

// apply writes the trigger's object unless the cached one has all its fields. What the API server and controllers add,
// such as an ingressClassName, is no drift and stays.
func (r *Reconciler) apply(ctx context.Context, kind *kind, trigger *fv1.HTTPTrigger) error {
	wanted, err := r.compose(kind, trigger)
	if err != nil {
		return err
	}
	cached := kind.informer.Get(wanted.GetNamespace(), wanted.GetName())
	if cached != nil && equality.Semantic.DeepDerivative(wanted.Object, cached.Object) {
		return nil
	}
	// The cached version is no precondition, because controllers write the object's status.
	_, err = ssa.Apply(ctx, kind.client, fieldManager, nil, wanted)
	return err
}
