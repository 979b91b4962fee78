package plan

import (
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// DeleteFunction deletes a Function, which takes along all that only it needs. Of a function whose first release is
// under way, or has failed, it deletes the releases.
func DeleteFunction(s *Snapshot, name string, precondition objects.Precondition) (Plan, error) {
	fn, history := s.Function(name), s.History(name)
	switch {
	case fn == nil && len(history.In(objects.Pending)) == 0:
		return nil, problem.Missing("function", name)
	case !precondition.Holds(etagOf(fn)):
		return nil, problem.Stale("function", name)
	case fn == nil:
		return dropReleases(history, history), nil
	default:
		return s.deleteFunction(fn), nil
	}
}

// deleteFunction first says in each of the function's parts whether it goes too. Usually their owners do so already.
//
// A trigger or a Package that an operator made goes too if no other function uses it. An operator's Environment stays,
// unless it has the name of a language's.
func (s *Snapshot) deleteFunction(fn *fv1.Function) Plan {
	var plan Plan
	for _, p := range s.parts() {
		uses := slices.Contains(p.users, fn)
		itsAlone := uses && len(p.users) == 1 && len(p.targets()) <= 1
		// A Package that it no longer uses is still its own, but a trigger that calls another function is not.
		formerPackage := p.resource == Packages && p.unused()
		switch {
		case itsAlone && p.resource == Environments:
			if !p.goesWithLastUser() && (s.Languages.Of(p.GetName()) != "" || wellknown.MadeByConsole(p)) {
				plan = append(plan, p.deleteOnceUnused())
			}
		case itsAlone && !wellknown.MadeByConsole(p):
			plan = append(plan, p.deleteOnceUnused())
		case p.hasWrongOwners() && (uses || p.ownedBy(fn) && !formerPackage):
			plan = append(plan, p.settle())
		}
	}
	return append(plan, remove(Functions, fn))
}
