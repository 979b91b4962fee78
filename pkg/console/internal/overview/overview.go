// Package overview shows an operator all tenants, whoever made them. It needs no right in any of them: phases come
// from the namespaces' conditions, usage from the executor, and each one's month from the ledger.
package overview

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// usageTimeout is short, since the phases matter most when the executor is down.
	usageTimeout = 2 * time.Second
	// recallInterval is how often the database is asked for its tenants, and recallRetry how soon after a failure.
	recallInterval = 5 * time.Minute
	recallRetry    = 2 * time.Second
	// The watch gets editTimeout to show an edit.
	editTimeout      = time.Second
	editPollInterval = 5 * time.Millisecond
)

// Records is what an overview needs of a recordstore.Client.
type Records interface {
	Month(context.Context, []types.UID) (map[types.UID]records.Usage, error)
	LiveTenants(context.Context) ([]types.UID, error)
}

// Settings say who is a tenant, and whom to ask about it.
type Settings struct {
	Tenancy    tenancy.Config
	Components []string
	Usage      func(ctx context.Context, namespaces []string) (map[string]profile.Usage, error)
	Records    Records
	// Plans are the profiles that an operator can choose.
	Plans func() []string
}

// Overview knows the tenants once [Overview.Run] has listed the namespaces.
type Overview struct {
	settings   Settings
	namespaces *informer.Informer[*corev1.Namespace]
	synced     func() bool

	mu sync.RWMutex
	// tenants holds values that are replaced, and never changed.
	tenants map[string]*Tenant
	// recorded are the database's tenants. Nothing else tells one whose label went before this replica started.
	recorded sets.Set[types.UID]
}

// New makes no request.
func New(kube kubernetes.Interface, log logr.Logger, settings Settings) *Overview {
	o := &Overview{settings: settings, tenants: map[string]*Tenant{}}
	kind := informer.Namespaces(kube.CoreV1().Namespaces())
	kind.Trim = func(namespace *corev1.Namespace) { *namespace = *essentials(namespace) }
	o.namespaces = informer.New(kind, informer.Options[*corev1.Namespace]{Log: log, Handle: func(before, after *corev1.Namespace) {
		if after == nil {
			o.forget(before.Name)
		} else {
			o.observe(after)
		}
	}})
	o.synced = o.namespaces.HasSynced
	return o
}

// Run follows all namespaces until ctx ends.
func (o *Overview) Run(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { o.namespaces.Run(ctx) })
	for ctx.Err() == nil {
		pause := recallRetry
		if recorded, err := o.settings.Records.LiveTenants(ctx); err == nil {
			o.recall(recorded)
			pause = recallInterval
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (o *Overview) recall(recorded []types.UID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recorded = sets.New(recorded...)
	for _, namespace := range o.namespaces.Cache().List() {
		if o.tenants[namespace.Name] == nil {
			o.observeLocked(namespace)
		}
	}
}

func (o *Overview) observe(namespace *corev1.Namespace) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.observeLocked(namespace)
}

func (o *Overview) observeLocked(namespace *corev1.Namespace) {
	if t := o.settings.describe(namespace, o.tenants[namespace.Name], o.recorded.Has(namespace.UID)); t != nil {
		o.tenants[namespace.Name] = t
	} else {
		delete(o.tenants, namespace.Name)
	}
}

func (o *Overview) forget(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.tenants, name)
}

// Query chooses tenants.
type Query struct {
	Search string `json:"search,omitempty" maxLength:"256" doc:"Words, each in the name, the owner, the profile or the last error. Or a whole subject"`
	Phase  string `json:"phase,omitempty" enum:"failed,registering,deregistering,active,suspended"`
	Offset int    `json:"offset,omitempty" minimum:"0" maximum:"1000000"`
	Limit  int    `json:"limit,omitempty" minimum:"1" maximum:"1000" default:"50"`
}

const defaultLimit = 50

// Page is a part of the tenants that match.
type Page struct {
	Components []string              `json:"components" nullable:"false"`
	Phases     map[tenancy.Phase]int `json:"phases" doc:"How many of all tenants are in each"`
	Matching   int                   `json:"matching"`
	Tenants    []Tenant              `json:"tenants" nullable:"false" doc:"Those in trouble first, and then by name"`
	UsageError string                `json:"usage_error,omitempty" doc:"Why the tenants come without their usage"`
	MonthError string                `json:"month_error,omitempty" doc:"Why they come without their month"`
	Profiles   []string              `json:"profiles" nullable:"false" doc:"Those that can be chosen for a console tenant"`
}

var errNotListed = problem.New(http.StatusBadGateway, "the namespaces have not been listed yet; try again")

// Find asks the API server nothing.
func (o *Overview) Find(ctx context.Context, query Query) (Page, error) {
	if !o.synced() {
		return Page{}, errNotListed
	}
	page := o.page(query)
	page.Profiles = o.settings.Plans()
	page.UsageError, page.MonthError = o.addUsage(ctx, page.Tenants)
	return page, nil
}

// Named returns a tenant without its usage.
func (o *Overview) Named(name string) (Tenant, error) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	switch t := o.tenants[name]; {
	case t != nil:
		return *t, nil
	case !o.synced():
		return Tenant{}, errNotListed
	default:
		return Tenant{}, tenants.NoSuchTenant(name)
	}
}

// Edited describes a tenant's namespace that has just been written, once this replica's list shows it too. It leaves out
// the usage, since the executor would still give the old limits.
func (o *Overview) Edited(ctx context.Context, namespace *corev1.Namespace) Tenant {
	var listed Tenant
	_ = wait.PollUntilContextTimeout(ctx, editPollInterval, editTimeout, true, func(context.Context) (bool, error) {
		listed, _ = o.Named(namespace.Name)
		order, err := resourceversion.CompareResourceVersion(listed.resourceVersion, namespace.ResourceVersion)
		return order >= 0, err
	})
	return *cmp.Or(o.settings.describe(namespace, &listed, true), &listed)
}

// addUsage asks the executor and the ledger at once, and says why either has not answered.
func (o *Overview) addUsage(ctx context.Context, shown []Tenant) (usageError, monthError string) {
	names, uids := make([]string, len(shown)), make([]types.UID, len(shown))
	for i, t := range shown {
		names[i], uids[i] = t.Namespace, t.uid
	}
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	var asking sync.WaitGroup
	asking.Go(func() {
		usage, err := o.settings.Usage(ctx, names)
		if err != nil {
			usageError = "the executor cannot be reached; check its pods: " + err.Error()
		}
		for i, name := range names {
			shown[i].Usage = usage[name]
		}
	})
	if months, err := o.settings.Records.Month(ctx, uids); err != nil {
		monthError = err.Error()
	} else {
		for i, uid := range uids {
			shown[i].Month = new(months[uid])
		}
	}
	asking.Wait()
	return usageError, monthError
}

func (o *Overview) page(query Query) Page {
	o.mu.RLock()
	all := slices.Collect(maps.Values(o.tenants))
	o.mu.RUnlock()

	page := Page{Components: o.settings.Components, Phases: map[tenancy.Phase]int{}, Tenants: []Tenant{}}
	words := strings.Fields(strings.ToLower(query.Search))
	ofSubject := identity.Namespace(strings.TrimSpace(query.Search))
	var matching []*Tenant
	for _, t := range all {
		page.Phases[t.Phase]++
		if (query.Phase == "" || query.Phase == string(t.Phase)) && (t.Namespace == ofSubject || t.mentions(words)) {
			matching = append(matching, t)
		}
	}
	slices.SortFunc(matching, func(a, b *Tenant) int {
		return cmp.Or(urgency(b.Phase)-urgency(a.Phase), strings.Compare(a.Namespace, b.Namespace))
	})
	page.Matching = len(matching)
	rest := matching[min(query.Offset, len(matching)):]
	for _, t := range rest[:min(cmp.Or(query.Limit, defaultLimit), len(rest))] {
		page.Tenants = append(page.Tenants, *t)
	}
	return page
}
