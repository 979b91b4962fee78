package tenants

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// The chart's admission policies know these.
const (
	profileName     = "console"
	standAnnotation = "fission-console/stand"
	// quotaAnnotation repeats what the console wrote to [annotation.Quota], to tell it from an operator's edit.
	quotaAnnotation = "fission-console/quota"
	signupLock      = "fission-console-signup"
)

const (
	signupTimeout   = 30 * time.Second
	ownerTimeout    = 2 * time.Second
	ownerRetryDelay = time.Minute
)

var errNoTenant = problem.New(http.StatusGone, "you have no tenant, or it has been deleted; sign in to get a new one")

// GetOrCreate returns the caller's namespace, which it makes if there is none. It may not be ready yet.
func (d *Directory) GetOrCreate(ctx context.Context, who identity.Identity) (*corev1.Namespace, error) {
	return d.findOr(ctx, who, d.create)
}

// Get is [Directory.GetOrCreate] with a 410 in the place of a new namespace.
func (d *Directory) Get(ctx context.Context, who identity.Identity) (*corev1.Namespace, error) {
	return d.findOr(ctx, who, d.fetch)
}

// Existing returns a namespace that the watch has seen, or a 410.
func (d *Directory) Existing(name string) (*corev1.Namespace, error) {
	if namespace := d.Cached(name); namespace != nil {
		return namespace, nil
	}
	return nil, errNoTenant
}

// fetch asks the API server, since another replica may have made the namespace a moment ago.
func (d *Directory) fetch(ctx context.Context, who identity.Identity) (*corev1.Namespace, error) {
	namespace, err := d.process.Kube.CoreV1().Namespaces().Get(ctx, who.Namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, errNoTenant
	} else if err != nil {
		return nil, err
	}
	return namespace, d.checkOwner(namespace, who)
}

// findOr calls otherwise if the watch has not seen the namespace. It records the stand and the owner of one that names none.
func (d *Directory) findOr(ctx context.Context, who identity.Identity, otherwise func(context.Context, identity.Identity) (*corev1.Namespace, error)) (*corev1.Namespace, error) {
	namespace, err := d.Find(who)
	if err == nil && namespace == nil {
		namespace, err = otherwise(ctx, who)
	}
	switch {
	case err != nil, namespace.DeletionTimestamp != nil:
	case namespace.Annotations[standAnnotation] == "":
		err = d.annotate(ctx, namespace, d.missingAnnotationsFor(namespace, who))
	case namespace.Annotations[annotation.Owner] == "":
		d.recordOwner(ctx, namespace, who)
	}
	return namespace, err
}

// recordOwner fails no request, and delays few: a call must not come to need the API server for this.
func (d *Directory) recordOwner(ctx context.Context, namespace *corev1.Namespace, who identity.Identity) {
	attempt := string(namespace.UID) + "/" + namespace.ResourceVersion
	if _, made := d.ownerAttempts.Get(attempt); made {
		return
	}
	d.ownerAttempts.Set(attempt, true, ownerRetryDelay)
	ctx, cancel := context.WithTimeout(ctx, ownerTimeout)
	defer cancel()
	if err := d.annotate(ctx, namespace, d.missingAnnotationsFor(namespace, who)); err != nil {
		d.process.Log.Error(err, "cannot record the tenant's owner; will try again", "namespace", namespace.Name)
	}
}

// create keeps the number of tenants exact. With room for one more, two replicas could each count, find room, and
// create a namespace. So they count and create under one lock. A list of all namespaces is costly, though, and anyone
// can ask for a tenant in demo mode, so each refusal that can do without the lock comes before it.
func (d *Directory) create(ctx context.Context, who identity.Identity) (*corev1.Namespace, error) {
	full := problem.New(http.StatusForbidden, "the quota of tenants is used up: the limit is %d; ask the operator", d.settings.MaxTenants)
	if len(d.namespaces.Cache().List()) >= d.settings.MaxTenants {
		// The one that filled the quota may be the caller's own.
		if namespace, err := d.Find(who); namespace != nil {
			return namespace, err
		}
		return nil, full
	}
	ctx, cancel := context.WithTimeout(apiclient.Charge(ctx, "signup"), signupTimeout)
	defer cancel()
	select {
	case d.signup <- struct{}{}:
		defer func() { <-d.signup }()
	case <-ctx.Done():
		return nil, problem.New(http.StatusTooManyRequests, "too many tenants are being made at once; try again")
	}
	// An earlier request may have made it, or the name may be taken. Neither needs the lock, nor a list of all.
	if namespace, err := d.Find(who); namespace != nil {
		return namespace, err
	}
	if namespace, err := d.fetch(ctx, who); !errors.Is(err, errNoTenant) {
		return namespace, err
	}
	held, err := d.locker.Acquire(ctx, metav1.ObjectMeta{Name: signupLock})
	if err != nil {
		return nil, err
	}
	// A lock that is not released runs out.
	defer func() { _ = held.Release(ctx, "") }()
	ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), held.Until)
	defer cancel()

	client := d.process.Kube.CoreV1().Namespaces()
	all, err := client.List(ctx, metav1.ListOptions{LabelSelector: wellknown.ConsoleSelector})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all.Items, func(n corev1.Namespace) bool { return n.Name == who.Namespace }); i >= 0 {
		return &all.Items[i], d.checkOwner(&all.Items[i], who)
	}
	if len(all.Items) >= d.settings.MaxTenants {
		return nil, full
	}
	// A prefix is shorter than a name, and whoever shared one would share the other's URLs and host.
	prefix := Tenant{Name: who.Namespace}.RoutePrefix()
	if slices.ContainsFunc(all.Items, func(n corev1.Namespace) bool { return Of(&n).RoutePrefix() == prefix }) {
		return nil, problem.New(http.StatusConflict, "the route prefix %s, which follows from your subject, is another tenant's; sign in as another subject", prefix)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name:   who.Namespace,
		Labels: maputil.Merge(wellknown.ConsoleLabels(), map[string]string{tenancy.ManagedLabel: "true"}),
	}}
	namespace.Annotations = d.missingAnnotationsFor(namespace, who)
	return client.Create(ctx, namespace, metav1.CreateOptions{})
}

// missingAnnotations returns the annotations that the namespace should get. What an operator has set stays.
func (d *Directory) missingAnnotations(namespace *corev1.Namespace) map[string]string {
	has := namespace.Annotations
	missing := map[string]string{}
	for key, value := range map[string]string{annotation.Profile: profileName, annotation.RoutePrefixes: Of(namespace).RoutePrefix()} {
		if _, set := has[key]; !set {
			missing[key] = value
		}
	}
	if written := has[quotaAnnotation]; has[annotation.Quota] == written && written != d.settings.Quota {
		missing[quotaAnnotation] = d.settings.Quota
		missing[annotation.Quota] = d.settings.Quota
	}
	return missing
}

// missingAnnotationsFor adds those that only the namespace's owner can bring.
func (d *Directory) missingAnnotationsFor(namespace *corev1.Namespace, who identity.Identity) map[string]string {
	missing := d.missingAnnotations(namespace)
	for key, value := range map[string]string{standAnnotation: who.Stand, annotation.Owner: who.Name} {
		if namespace.Annotations[key] == "" {
			missing[key] = value
		}
	}
	return missing
}

// AddMissingAnnotations gives a namespace that predates the settings the annotations that a new one would get. Its stand is
// recorded only when its owner signs in, so that a trial of demo mode takes nobody's namespace.
func (d *Directory) AddMissingAnnotations(ctx context.Context, namespace *corev1.Namespace) error {
	if !wellknown.MadeByConsole(namespace) {
		return nil
	}
	return d.annotate(ctx, namespace, d.missingAnnotations(namespace))
}

func (d *Directory) annotate(ctx context.Context, namespace *corev1.Namespace, missing map[string]string) error {
	if len(missing) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": namespace.ResourceVersion, "annotations": missing}})
	if err != nil {
		return err
	}
	_, err = d.process.Kube.CoreV1().Namespaces().Patch(ctx, namespace.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsConflict(err) {
		// The change that came between brings the leader here again, and the next request the owner.
		return nil
	}
	return err
}
