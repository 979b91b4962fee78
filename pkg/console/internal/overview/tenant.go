package overview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// phaseSuspended is that of a tenant that has lost its label, once every component has let it go.
	phaseSuspended tenancy.Phase = "suspended"
	// Static is the source of a tenant that the chart's values name.
	Static = "static"
)

// Tenant is one namespace as its components last reported it.
type Tenant struct {
	Namespace  string                   `json:"namespace"`
	Source     string                   `json:"source" enum:"static,console,label"`
	Owner      string                   `json:"owner" doc:"Its annotation fission.io/owner"`
	Profile    string                   `json:"profile"`
	Quota      string                   `json:"quota" doc:"Its annotation fission.io/quota"`
	Suspended  bool                     `json:"suspended" doc:"It lacks the label. Its phase follows within seconds"`
	Phase      tenancy.Phase            `json:"phase" enum:"failed,registering,deregistering,active,suspended"`
	Components map[string]tenancy.Phase `json:"components" doc:"Each one's phase"`
	LastError  *LastError               `json:"last_error,omitempty" doc:"It outlasts the recovery, but not this replica"`
	Usage      profile.Usage            `json:"usage,omitempty" doc:"Functions, pods, and each line of its quota"`
	Month      *records.Usage           `json:"month,omitempty" doc:"What it has used in this month, in UTC"`

	uid             types.UID
	resourceVersion string
	// searchable is in lower case.
	searchable string
}

// Identity tells it from other namespaces of its name.
func (t Tenant) Identity() tenants.Tenant { return tenants.Tenant{Name: t.Namespace, UID: t.uid} }

// LastError is a component's failure in a tenant.
type LastError struct {
	Component string    `json:"component"`
	Message   string    `json:"message"`
	At        time.Time `json:"at" doc:"When this replica first saw it"`
}

// urgency makes a tenant's phase out of its components', and orders the tenants.
func urgency(phase tenancy.Phase) int {
	return slices.Index([]tenancy.Phase{
		tenancy.PhaseRemoved, phaseSuspended, tenancy.PhaseActive, tenancy.PhaseDeregistering, tenancy.PhaseRegistering, tenancy.PhaseFailed,
	}, phase)
}

// essentials is what describe and the informer read. Every namespace of the cluster is cached, tenant or not.
func essentials(namespace *corev1.Namespace) *corev1.Namespace {
	trimmed := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace.Name, UID: namespace.UID, ResourceVersion: namespace.ResourceVersion,
		DeletionTimestamp: namespace.DeletionTimestamp, Labels: namespace.Labels,
	}}
	for _, key := range []string{annotation.Profile, annotation.Quota, annotation.Owner} {
		if value := namespace.Annotations[key]; value != "" {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
		}
	}
	trimmed.Status.Conditions = namespace.Status.Conditions
	return trimmed
}

// describe returns nil for a namespace that Fission has nothing to do with. Before may be nil. Recorded says that the
// database knows the namespace as a tenant.
func (s Settings) describe(namespace *corev1.Namespace, before *Tenant, recorded bool) *Tenant {
	wanted := s.Tenancy.Wants(namespace)
	t := &Tenant{
		Namespace: namespace.Name, Source: s.sourceOf(namespace), Profile: cmp.Or(namespace.Annotations[annotation.Profile], profile.DefaultName),
		Phase: tenancy.PhaseRemoved, Components: map[string]tenancy.Phase{}, uid: namespace.UID, resourceVersion: namespace.ResourceVersion,
		Owner: namespace.Annotations[annotation.Owner],
		Quota: namespace.Annotations[annotation.Quota], Suspended: !wanted && namespace.DeletionTimestamp == nil,
	}
	seenBefore := before != nil && before.uid == t.uid
	for _, component := range s.Components {
		phase, cause := tenancy.Published(namespace, component)
		switch {
		case phase == tenancy.PhaseFailed:
			t.LastError = cmp.Or(t.LastError, &LastError{Component: component, Message: cause, At: time.Now().UTC()})
		case wanted && phase != tenancy.PhaseActive:
			phase = tenancy.PhaseRegistering
		case !wanted && phase == "":
			phase = tenancy.PhaseRemoved
		case !wanted:
			phase = tenancy.PhaseDeregistering
		}
		t.Components[component] = phase
		if urgency(phase) > urgency(t.Phase) {
			t.Phase = phase
		}
	}
	if t.Phase == tenancy.PhaseRemoved {
		if !t.Suspended || !seenBefore && !recorded && !s.marksSuspended(namespace) {
			return nil
		}
		t.Phase = phaseSuspended
	}

	if seenBefore && (t.LastError == nil || before.stillFails(t.LastError)) {
		t.LastError = before.LastError
	}
	t.searchable = t.Namespace + " " + t.Owner + " " + t.Profile
	if t.LastError != nil {
		t.searchable += " " + t.LastError.Component + " " + t.LastError.Message
	}
	t.searchable = strings.ToLower(t.searchable)
	return t
}

// marksSuspended reports whether a namespace that is no tenant says itself that it would be one but for its label.
func (s Settings) marksSuspended(namespace *corev1.Namespace) bool {
	relabelled := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name, Labels: map[string]string{tenancy.ManagedLabel: "true"}}}
	return wellknown.MadeByConsole(namespace) || namespace.Labels[tenancy.ManagedLabel] == "false" && s.Tenancy.Wants(relabelled)
}

func (s Settings) sourceOf(namespace *corev1.Namespace) string {
	switch {
	case slices.Contains(s.Tenancy.StaticNamespaces, namespace.Name):
		return Static
	case wellknown.MadeByConsole(namespace):
		return "console"
	default:
		return "label"
	}
}

func (t *Tenant) stillFails(now *LastError) bool {
	return t.Phase == tenancy.PhaseFailed && t.LastError.Component == now.Component && t.LastError.Message == now.Message
}

func (t *Tenant) mentions(words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(t.searchable, word) })
}
