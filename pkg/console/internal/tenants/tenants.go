// Package tenants gives each identity its namespace: made on first use, through the label alone. It also knows the
// namespaces that operators have labelled, whose people use the console by their Kubernetes identity.
package tenants

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Settings are the operator's.
type Settings struct {
	MaxTenants int
	// UnrecordedStand owns the namespaces that name no stand.
	UnrecordedStand string
	// Quota is the value of the annotation that overrides the profile's quota, if there is one.
	Quota string
	// Labelled says that the console serves labelled namespaces too.
	Labelled bool
	// Left hears of each tenant that is suspended or deleted.
	Left func(types.UID)
}

// Directory gives each caller its namespace: it finds that, makes it for a newcomer, and deletes it on request.
type Directory struct {
	process  *process.Process
	locker   lock.Locker
	settings Settings
	// namespaces are the console's own. labelled are the other tenants, and stay empty unless the settings ask for them.
	namespaces, labelled *informer.Informer[*corev1.Namespace]
	// subscriber hears the name of each namespace that changes.
	subscriber atomic.Pointer[func(name string)]
	// signup keeps this replica's new tenants from all polling for the lock.
	signup    chan struct{}
	readiness *readiness
	prefixes  prefixIndex
	// ownerAttempts has the versions of namespaces for which [Directory.recordOwner] has lately been tried.
	ownerAttempts *cache.Expiring
}

// Tenant is one life of one namespace.
type Tenant struct {
	Name string
	UID  types.UID
}

// Of returns the tenant of a namespace.
func Of(namespace *corev1.Namespace) Tenant { return Tenant{Name: namespace.Name, UID: namespace.UID} }

// MaxLabelledBytes bounds what the console reads of each kind in a labelled tenant. It has room for about 3,000 functions.
const MaxLabelledBytes = 8 << 20

var consoleName = regexp.MustCompile(`^fission-[0-9a-f]{16}$`)

// HasConsoleName reports whether the name has the form of those that the console gives.
func HasConsoleName(namespace string) bool { return consoleName.MatchString(namespace) }

// MadeByConsole is false for a namespace that an operator has labelled.
func (t Tenant) MadeByConsole() bool { return HasConsoleName(t.Name) }

// RoutePrefix begins the default routes of the tenant's functions. The router keeps it for the tenant.
func (t Tenant) RoutePrefix() string {
	if !t.MadeByConsole() {
		return "/" + t.Name
	}
	return "/" + strings.TrimPrefix(t.Name, "fission-")[:12]
}

// AsOwner makes an object of the install namespace go with the tenant.
func (t Tenant) AsOwner() []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: t.Name, UID: t.UID}}
}

// NewDirectory returns one that must be run.
func NewDirectory(p *process.Process, locker lock.Locker, settings Settings) *Directory {
	d := &Directory{process: p, locker: locker, settings: settings, signup: make(chan struct{}, 1), ownerAttempts: cache.NewExpiring()}
	d.readiness = &readiness{clients: p.Clients, cached: d.Cached}
	kind := informer.Namespaces(p.Kube.CoreV1().Namespaces())
	kind.LabelSelector = wellknown.ConsoleSelector
	d.namespaces = informer.New(kind, informer.Options[*corev1.Namespace]{Log: p.Log, Handle: d.observeOwn})
	kind.LabelSelector = tenancy.ManagedLabel + "=true," + strings.Replace(wellknown.ConsoleSelector, "=", "!=", 1)
	d.labelled = informer.New(kind, informer.Options[*corev1.Namespace]{Log: p.Log, Handle: d.observe})
	return d
}

func (d *Directory) observeOwn(before, after *corev1.Namespace) {
	if after == nil {
		d.prefixes.remove(before.Name)
	} else {
		d.prefixes.add(after.Name)
	}
	d.observe(before, after)
}

func (d *Directory) observe(before, after *corev1.Namespace) {
	namespace := cmp.Or(after, before)
	if after == nil || checkServed(after) != nil {
		d.readiness.forget(namespace.UID)
		d.settings.Left(namespace.UID)
	}
	if notify := d.subscriber.Load(); notify != nil {
		(*notify)(namespace.Name)
	}
}

// Run follows the namespaces until ctx ends.
func (d *Directory) Run(ctx context.Context) error {
	var labelled sync.WaitGroup
	defer labelled.Wait()
	if d.settings.Labelled {
		labelled.Go(func() { d.labelled.Run(ctx) })
	}
	d.namespaces.Run(ctx)
	return nil
}

// HasSynced reports whether the namespaces have been listed.
func (d *Directory) HasSynced() bool {
	return d.namespaces.HasSynced() && (!d.settings.Labelled || d.labelled.HasSynced())
}

// Subscribe calls notify with the name of each namespace, now and whenever it changes. Notify must not wait. There is
// one subscriber at a time.
func (d *Directory) Subscribe(notify func(name string)) (unsubscribe func()) {
	d.subscriber.Store(&notify)
	for _, namespace := range slices.Concat(d.namespaces.Cache().List(), d.labelled.Cache().List()) {
		notify(namespace.Name)
	}
	return func() { d.subscriber.Store(nil) }
}

// Cached returns the namespace as the watch last saw it, or nil.
func (d *Directory) Cached(name string) *corev1.Namespace {
	if HasConsoleName(name) {
		// One of such a name that an operator has labelled is not served, so that the name tells whose a tenant is.
		return d.namespaces.Get("", name)
	}
	return d.labelled.Get("", name)
}

// Limits are those of the namespace's [Directory.Profile].
func (d *Directory) Limits(name string) profile.Limits { return d.Profile(name).Limits }

// Profile is the namespace's, or the one that it will get if it is yet to be made.
func (d *Directory) Profile(name string) *profile.Profile {
	namespace := d.Cached(name)
	if namespace == nil {
		namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation.Profile: profileName}}}
	}
	// The executor reports a profile that does not exist, and a stand-in takes its place.
	found, _ := d.process.Profiles.FindByNamespace(namespace)
	return found
}

// RecordedStand returns the stand that the namespace names, if any, and whether it exists.
func (d *Directory) RecordedStand(name string) (stand string, exists bool) {
	if namespace := d.Cached(name); namespace != nil {
		return namespace.Annotations[standAnnotation], true
	}
	return "", false
}

// Find returns the caller's namespace, or nil if the watch has seen none. It asks the API server nothing.
func (d *Directory) Find(who identity.Identity) (*corev1.Namespace, error) {
	namespace := d.Cached(who.Namespace)
	if namespace == nil {
		return nil, nil
	}
	return namespace, d.checkOwner(namespace, who)
}

func (d *Directory) checkOwner(namespace *corev1.Namespace, who identity.Identity) error {
	switch {
	case !wellknown.MadeByConsole(namespace):
		return problem.New(http.StatusConflict, "the namespace %s exists but is not the console's; ask the operator", namespace.Name)
	case cmp.Or(namespace.Annotations[standAnnotation], d.settings.UnrecordedStand) != who.Stand:
		return problem.New(http.StatusUnauthorized, "the tenant of this subject belongs to another stand than %s", who.Stand)
	default:
		return nil
	}
}

// Delete deletes a namespace with all in it, and returns whose that was. The founder is nil if a roster has named the
// caller an owner. Otherwise the namespace must be that person's.
func (d *Directory) Delete(ctx context.Context, name string, founder *identity.Identity) (Tenant, error) {
	// Live, so that a second call is told apart from the first.
	client := d.process.Kube.CoreV1().Namespaces()
	namespace, err := client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && namespace.DeletionTimestamp != nil {
		return Tenant{}, problem.Missing("tenant", name)
	} else if err != nil {
		return Tenant{}, err
	}
	if founder != nil {
		err = d.checkOwner(namespace, *founder)
	} else if known := d.Cached(name); known == nil || known.UID != namespace.UID {
		// The roster was that of an earlier namespace of this name.
		err = problem.Missing("tenant", name)
	}
	// A suspended tenant must not get a fresh start this way.
	if err := cmp.Or(err, checkServed(namespace)); err != nil {
		return Tenant{}, err
	}
	// It goes on if its caller leaves, so that the audit trail has its outcome.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), editTimeout)
	defer cancel()
	return Of(namespace), managed.Delete(ctx, client, namespace)
}

// Serves reports whether the tenant is still there, and not suspended. It asks the API server nothing.
func (d *Directory) Serves(t Tenant) bool {
	namespace := d.Cached(t.Name)
	return namespace != nil && namespace.UID == t.UID && checkServed(namespace) == nil
}
