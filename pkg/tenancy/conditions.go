package tenancy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// ReadyCondition is true on a Namespace while every component serves it.
	ReadyCondition corev1.NamespaceConditionType = "FissionReady"

	componentConditionPrefix = "fission.io/"

	reasonActive        = "Active"
	reasonFailed        = "Failed"
	reasonRegistering   = "Registering"
	reasonDeregistering = "Deregistering"
	reasonRemovalFailed = "RemovalFailed"

	maxMessageBytes = 1024
)

// Status says which conditions a process publishes.
type Status struct {
	// Component owns the condition fission.io/<Component>.
	Component string
	// ReadyWhen, if not empty, makes this process also own [ReadyCondition], and the Events that tell its
	// changes. It is true while this component and all these are active.
	ReadyWhen []string
	// Note, if set, returns what else the owner of an active tenant should know, or nothing. It ends the messages of the
	// true conditions, and so takes no write of its own when a tenant comes or goes. It must not wait, and is asked
	// again when the Namespace changes and after [Manager.ResyncAll].
	Note func(namespace *corev1.Namespace, static bool) string
}

func (s Status) ownType() corev1.NamespaceConditionType { return componentCondition(s.Component) }

func (s Status) owns(t corev1.NamespaceConditionType) bool {
	return t == s.ownType() || t == ReadyCondition && len(s.ReadyWhen) > 0
}

func componentCondition(component string) corev1.NamespaceConditionType {
	return corev1.NamespaceConditionType(componentConditionPrefix + component)
}

// conditions returns what this process should say of a tenant that is active, failed or leaving.
func (s Status) conditions(record Record, current []corev1.NamespaceCondition) []corev1.NamespaceCondition {
	parts, cause := record.failure()
	var own corev1.NamespaceCondition
	switch {
	case record.Phase == PhaseActive:
		own = condition(s.ownType(), reasonActive, "serving the namespace")
	case record.Leaving && parts == "":
		own = condition(s.ownType(), reasonDeregistering, "the namespace is no longer a tenant")
	case record.Leaving:
		own = condition(s.ownType(), reasonRemovalFailed, parts+": "+cause)
	default:
		own = condition(s.ownType(), reasonFailed, parts+": "+cause)
	}
	if len(s.ReadyWhen) == 0 {
		return []corev1.NamespaceCondition{own}
	}
	return []corev1.NamespaceCondition{own, s.sum(own, current)}
}

// addNote ends the message of each true condition with the tenant's note.
func (s Status) addNote(conditions []corev1.NamespaceCondition, namespace *corev1.Namespace, static bool) {
	if s.Note == nil {
		return
	}
	note := s.Note(namespace, static)
	for i, c := range conditions {
		if note != "" && c.Status == corev1.ConditionTrue {
			conditions[i] = condition(c.Type, c.Reason, c.Message+"; "+note)
		}
	}
}

// Published reads a component's condition back, with the cause of a failure. The phase is empty if there is none.
func Published(namespace *corev1.Namespace, component string) (phase Phase, cause string) {
	switch found := findCondition(namespace.Status.Conditions, componentCondition(component)); {
	case found == nil:
		return "", ""
	case found.Reason == reasonActive:
		return PhaseActive, ""
	case found.Reason == reasonDeregistering:
		return PhaseDeregistering, ""
	default:
		return PhaseFailed, found.Message
	}
}

// sum derives ReadyCondition from this component's new condition and the others' current ones.
func (s Status) sum(own corev1.NamespaceCondition, current []corev1.NamespaceCondition) corev1.NamespaceCondition {
	if own.Status != corev1.ConditionTrue {
		return condition(ReadyCondition, own.Reason, s.Component+": "+own.Message)
	}
	waiting := false
	for _, component := range s.ReadyWhen {
		other := findCondition(current, componentCondition(component))
		switch {
		case component == s.Component:
		case other != nil && other.Reason == reasonFailed:
			return condition(ReadyCondition, reasonFailed, component+": "+other.Message)
		case other == nil || other.Status != corev1.ConditionTrue:
			waiting = true
		}
	}
	if waiting {
		// Naming only the missing ones would cost a write as each reports.
		return condition(ReadyCondition, reasonRegistering,
			fmt.Sprintf("waiting until each of %s has a true %s* condition", strings.Join(s.ReadyWhen, ", "), componentConditionPrefix))
	}
	return condition(ReadyCondition, reasonActive, "every component serves the namespace")
}

func condition(t corev1.NamespaceConditionType, reason, message string) corev1.NamespaceCondition {
	status := corev1.ConditionFalse
	if reason == reasonActive {
		status = corev1.ConditionTrue
	}
	message = strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
	return corev1.NamespaceCondition{Type: t, Status: status, Reason: reason, Message: message}
}

func findCondition(conditions []corev1.NamespaceCondition, t corev1.NamespaceConditionType) *corev1.NamespaceCondition {
	if i := slices.IndexFunc(conditions, func(c corev1.NamespaceCondition) bool { return c.Type == t }); i >= 0 {
		return &conditions[i]
	}
	return nil
}

// gainedCondition reports whether some component has begun to serve the namespace.
func gainedCondition(before, after *corev1.Namespace) bool {
	return slices.ContainsFunc(after.Status.Conditions, func(now corev1.NamespaceCondition) bool {
		earlier := findCondition(before.Status.Conditions, now.Type)
		return now.Reason == reasonActive && (earlier == nil || earlier.Reason != reasonActive)
	})
}

// upToDate reports whether the conditions that this process owns among current say what wanted does.
func (s Status) upToDate(current, wanted []corev1.NamespaceCondition) bool {
	owned := 0
	for _, have := range current {
		if !s.owns(have.Type) {
			continue
		}
		owned++
		want := findCondition(wanted, have.Type)
		if want == nil || want.Status != have.Status || want.Reason != have.Reason || want.Message != have.Message {
			return false
		}
	}
	return owned == len(wanted)
}
