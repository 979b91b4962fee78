package plan

import (
	"net/http"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// isForeign reports whether the people of a labelled namespace have made the object themselves. The console neither
// changes nor deletes those, but for a Function that a request names.
//
// In the console's own tenants nothing is foreign. They have no other way to change what an operator has left them.
func isForeign(s *Snapshot, object metav1.Object) bool {
	return !wellknown.MadeByConsole(object) && !s.Tenant.MadeByConsole()
}

// ForeignDoor returns a foreign trigger by which anyone can call the function, or nil.
func ForeignDoor(s *Snapshot, function string) *fv1.HTTPTrigger {
	// Those that split their calls name no single function.
	for _, trigger := range slices.Concat(group[*fv1.HTTPTrigger](s, HTTPTriggers, function), group[*fv1.HTTPTrigger](s, HTTPTriggers, "")) {
		reference := trigger.Spec.FunctionReference
		if (reference.Name == function || reference.FunctionWeights[function] > 0) && isForeign(s, trigger) && objects.ExposureOf(trigger).Public {
			return trigger
		}
	}
	return nil
}

// checkForeignTriggers refuses a deploy that would be told that its function is private when it is not, or whose
// trigger's name is taken.
func checkForeignTriggers(s *Snapshot, function string, edit objects.Edit) error {
	isNew := s.Function(function) == nil
	if !isNew && !edit.Exposes() {
		return nil
	}
	_, after := s.editExposure(function, edit)
	if door := ForeignDoor(s, function); door != nil && !after.Public {
		return problem.New(http.StatusConflict, "access: the function would be private, but your HTTPTrigger %s lets anyone call it at %.200s; "+
			"delete that trigger, or set access to public", door.Name, objects.PathOf(door))
	}
	if holder := s.Get(HTTPTriggers, objects.TriggerName(function)); holder != nil && isForeign(s, holder) {
		return problem.New(http.StatusConflict, "the function's route needs the name %s, which an HTTPTrigger of yours has; delete that, or give it another name", holder.GetName())
	}
	return nil
}
