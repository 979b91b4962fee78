package plan

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// DeleteFunction deletes a Function, which takes along all that only it needs. Of a function whose first release is
// under way, it deletes the releases that are pending or have failed.
func DeleteFunction(s *Snapshot, name string, precondition objects.Precondition) (Plan, error) {
	fn, history := s.Function(name), s.History(name)
	switch {
	case fn == nil && len(history.In(objects.Pending)) == 0:
		return nil, problem.Missing("function", name)
	case !precondition.Holds(etagOf(fn)):
		return nil, problem.Stale("function", name)
	case fn == nil:
		return dropReleases(history, history.In(objects.Pending, objects.Failed)), nil
	default:
		return s.deleteFunction(fn, s.parts()), nil
	}
}

// deleteExpired returns a plan for each function that has expired. Of several, the last one takes their Environment along.
func (s *Snapshot) deleteExpired(now time.Time) (plans []Plan) {
	expired := slices.DeleteFunc(s.Functions(), func(fn *fv1.Function) bool { return !hasPassed(objects.Expiry(fn), now) })
	if len(expired) == 0 {
		return nil
	}
	parts := s.parts()
	for _, fn := range expired {
		plans = append(plans, s.deleteFunction(fn, parts))
		for i := range parts {
			parts[i].users = slices.DeleteFunc(parts[i].users, func(user *fv1.Function) bool { return user == fn })
		}
	}
	return plans
}

// deleteFunction first says in each of the function's parts whether it goes too. Usually their owners do so already.
//
// A trigger or a Package that an operator made goes too if no other function uses it. An operator's Environment stays,
// unless it has the name of a language's.
func (s *Snapshot) deleteFunction(fn *fv1.Function, parts []part) Plan {
	var plan Plan
	for _, p := range parts {
		uses := slices.Contains(p.users, fn)
		itsAlone := uses && len(p.users) == 1 && len(p.targets()) <= 1
		// A Package that it no longer uses is still its own, but a trigger that calls another function is not.
		formerPackage := p.resource == Packages && p.unused()
		switch {
		case isForeign(s, p.Object):
		case itsAlone && p.resource == Environments:
			if !p.goesWithLastUser() && (s.Languages.Of(p.GetName()) != "" || wellknown.MadeByConsole(p)) {
				plan = append(plan, p.deleteOnceUnused())
			}
		case itsAlone && !wellknown.MadeByConsole(p):
			plan = append(plan, p.deleteOnceUnused())
		case (uses || ownedBy(p.Object, fn) && !formerPackage) && p.hasWrongOwners():
			plan = append(plan, p.settle())
		}
	}
	return append(plan, remove(Functions, fn))
}
