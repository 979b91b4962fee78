package overview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// phaseSuspended is that of a namespace of the console's that has lost its label.
const phaseSuspended tenancy.Phase = "suspended"

// Tenant is one namespace as its components last reported it.
type Tenant struct {
	Namespace  string                   `json:"namespace"`
	Source     string                   `json:"source" enum:"static,console,label"`
	Profile    string                   `json:"profile"`
	Phase      tenancy.Phase            `json:"phase" enum:"failed,registering,deregistering,active,suspended"`
	Components map[string]tenancy.Phase `json:"components" doc:"Each one's phase"`
	LastError  *LastError               `json:"last_error,omitempty" doc:"It outlasts the recovery, but not this replica"`
	Usage      profile.Usage            `json:"usage,omitempty" doc:"Functions, pods, and each line of its quota"`

	uid types.UID
	// searchable is in lower case.
	searchable string
}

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
	if name := namespace.Annotations[profile.Annotation]; name != "" {
		trimmed.Annotations = map[string]string{profile.Annotation: name}
	}
	trimmed.Status.Conditions = namespace.Status.Conditions
	return trimmed
}

// describe returns nil for a namespace that Fission has nothing to do with. Before may be nil.
func (s Settings) describe(namespace *corev1.Namespace, before *Tenant) *Tenant {
	t := &Tenant{
		Namespace: namespace.Name, Source: s.sourceOf(namespace), Profile: cmp.Or(namespace.Annotations[profile.Annotation], profile.DefaultName),
		Phase: tenancy.PhaseRemoved, Components: map[string]tenancy.Phase{}, uid: namespace.UID,
	}
	wanted := s.Tenancy.Wants(namespace)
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
		if !wellknown.MadeByConsole(namespace) || namespace.DeletionTimestamp != nil {
			return nil
		}
		t.Phase = phaseSuspended
	}

	if before != nil && before.uid == t.uid && (t.LastError == nil || before.stillFails(t.LastError)) {
		t.LastError = before.LastError
	}
	t.searchable = t.Namespace + " " + t.Profile
	if t.LastError != nil {
		t.searchable += " " + t.LastError.Component + " " + t.LastError.Message
	}
	t.searchable = strings.ToLower(t.searchable)
	return t
}

func (s Settings) sourceOf(namespace *corev1.Namespace) string {
	switch {
	case slices.Contains(s.Tenancy.StaticNamespaces, namespace.Name):
		return "static"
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
