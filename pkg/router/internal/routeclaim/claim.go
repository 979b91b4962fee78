package routeclaim

import (
	"encoding/json"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

const (
	conditionType = "RouteClaimed"
	// everyone stands for more unseen tenants than maxUnseen.
	everyone    = "*"
	maxUnloaded = 16
)

// claim is the message of a true condition. It names its area, and holds it until the leader takes it away, so
// a trigger that is edited away and back finds nobody there in between.
type claim struct {
	Area
	// Since is finer than a condition's own time, which counts seconds.
	Since time.Time `json:"since"`
	// Unseen are the tenants whose triggers the leader could not read then.
	Unloaded []string `json:"unseen,omitempty"`
}

func (s claim) missed(o *Owner) bool {
	return slices.Contains(s.Unloaded, o.id) || slices.Contains(s.Unloaded, everyone)
}

func (s claim) condition() *metav1.Condition {
	// Strings and a time of our own always encode.
	message, _ := json.Marshal(s)
	return &metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: "Claimed", Message: string(message)}
}

func unclaimed(reason, message string) *metav1.Condition {
	return new(status.Condition(conditionType, false, reason, message))
}

func readClaim(condition *metav1.Condition) (s claim, ok bool) {
	ok = condition != nil && condition.Status == metav1.ConditionTrue && json.Unmarshal([]byte(condition.Message), &s) == nil
	return s, ok && s.Path != ""
}

// seniority orders the triggers that wait for a first verdict, before their creation does. That says nothing
// of how long an edited trigger has had its path.
func seniority(trigger *fv1.HTTPTrigger, decided bool) int {
	admitted := meta.FindStatusCondition(trigger.Status.Conditions, fv1.HTTPTriggerConditionRouteAdmitted)
	switch {
	case decided:
		return 2
	case admitted != nil && admitted.Status == metav1.ConditionTrue && admitted.ObservedGeneration == trigger.Generation:
		// Upstream's router served it.
		return 0
	case trigger.Generation <= 1:
		return 1
	default:
		return 2
	}
}
