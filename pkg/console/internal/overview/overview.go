// Package overview shows an operator all tenants, whoever made them. It needs no right in any of them: phases come
// from the namespaces' conditions, and usage from the executor.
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
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// usageTimeout is short, since the phases matter most when the executor is down.
const usageTimeout = 2 * time.Second

// Settings say who is a tenant, and whom to ask about it.
type Settings struct {
	Tenancy    tenancy.Config
	Components []string
	Usage      func(ctx context.Context, namespaces []string) (map[string]profile.Usage, error)
}

// Overview knows the tenants once [Overview.Run] has listed the namespaces.
type Overview struct {
	settings   Settings
	namespaces *informer.Informer[*corev1.Namespace]
	synced     func() bool

	mu sync.RWMutex
	// tenants holds values that are replaced, and never changed.
	tenants map[string]*Tenant
}

// New makes no request.
func New(kube kubernetes.Interface, log logr.Logger, settings Settings) *Overview {
	o := &Overview{settings: settings, tenants: map[string]*Tenant{}}
	kind := tenants.NamespaceKind(kube)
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
func (o *Overview) Run(ctx context.Context) { o.namespaces.Run(ctx) }

func (o *Overview) observe(namespace *corev1.Namespace) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if t := o.settings.describe(namespace, o.tenants[namespace.Name]); t != nil {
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
	Search string `json:"search,omitempty" maxLength:"256" doc:"Words, each in the name, the profile or the last error. Or a whole subject"`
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
}

// Find asks the API server nothing.
func (o *Overview) Find(ctx context.Context, query Query) (Page, error) {
	if !o.synced() {
		return Page{}, problem.New(http.StatusBadGateway, "the namespaces have not been listed yet; try again")
	}
	page := o.page(query)
	names := make([]string, len(page.Tenants))
	for i, t := range page.Tenants {
		names[i] = t.Namespace
	}
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	usage, err := o.settings.Usage(ctx, names)
	if err != nil {
		page.UsageError = "the executor cannot be reached; check its pods: " + err.Error()
	}
	for i, name := range names {
		page.Tenants[i].Usage = usage[name]
	}
	return page, nil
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
