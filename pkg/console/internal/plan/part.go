package plan

import (
	"maps"
	"slices"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// CommitTimeout is how long after it was planned a change may send its last write.
	CommitTimeout = 12 * time.Second
	// maxWriteDelay is how long after its sender gave up a write may still be stored.
	maxWriteDelay = 10 * time.Second

	// pendingLabel marks a part whose fate depends on a commit. It holds the time, in Unix seconds, from which the part
	// is deleted if no Function uses it: for a new part, when its commit cannot arrive any more.
	//
	// Removing the mark from an Environment must not replace its pods. They inherit its annotations and labels, but
	// none of them inherits a label that begins with fission.io/.
	pendingLabel = "fission.io/pending-until"
	// noWait is the label's value on a part that is to go with a Function, as soon as that is deleted.
	noWait = "0"
	// usedLabel on an Environment that the console made says that it has had a user, and so goes with its last one. It
	// holds the Environment's own UID, so that it means nothing on a copy that a restore brings before the Functions.
	usedLabel = "fission.io/used"
)

var apiVersion = fv1.SchemeGroupVersion.String()

// part is an object that exists for the sake of Functions.
type part struct {
	metav1.Object
	resource Resource
	// users are the Functions that refer to it, or that it refers to. Stand-ins are not among them.
	users []*fv1.Function
	// reserved says that a stand-in or a release under way needs this Environment.
	reserved bool
}

// parts returns the triggers first, so that nothing calls a function whose code is being deleted.
func (s *Snapshot) parts() []part {
	users := map[key][]*fv1.Function{}
	byLabel := map[string]*fv1.Function{}
	for _, fn := range s.Functions() {
		byLabel[naming.LabelValue(fn.Name)] = fn
		for _, used := range []key{{Packages, objects.PackageOf(fn)}, {Environments, fn.Spec.Environment.Name}} {
			users[used] = append(users[used], fn)
		}
	}
	reserved := sets.New[key]()
	for _, standIn := range s.standIns() {
		reserved.Insert(key{Environments, standIn.Spec.Environment.Name})
	}
	for _, release := range s.Pending() {
		reserved.Insert(key{Environments, release.Builder})
	}
	var parts []part
	for _, resource := range []Resource{HTTPTriggers, TimeTriggers, Packages, Environments} {
		for _, object := range list[metav1.Object](s, resource) {
			id := key{resource, object.GetName()}
			p := part{Object: object, resource: resource, users: users[id], reserved: reserved.Has(id)}
			if fn := byLabel[object.GetLabels()[objects.ReleaseOfLabel]]; fn != nil && belongsTo(object, fn) && !slices.Contains(p.users, fn) {
				p.users = append(p.users, fn)
			}
			for _, name := range p.targets() {
				if fn := s.Function(name); fn != nil {
					p.users = append(p.users, fn)
				}
			}
			parts = append(parts, p)
		}
	}
	return parts
}

// targets returns the names of the functions that a trigger calls. An operator may have split its calls between two.
func (p part) targets() []string {
	var reference fv1.FunctionReference
	switch trigger := p.Object.(type) {
	case *fv1.HTTPTrigger:
		reference = trigger.Spec.FunctionReference
	case *fv1.TimeTrigger:
		reference = trigger.Spec.FunctionReference
	default:
		return nil
	}
	if reference.Type == fv1.FunctionReferenceTypeFunctionWeights {
		return slices.Sorted(maps.Keys(reference.FunctionWeights))
	}
	return []string{reference.Name}
}

func (p part) unused() bool { return len(p.users) == 0 && !p.reserved }

// delete is for a part that is unused. If that is a release, all its function's others go too.
func (p part) delete() Action {
	deletion := remove(p.resource, p.Object)
	deletion.FreesCode = p.GetLabels()[objects.ReleaseOfLabel] != ""
	return deletion
}

// createPending creates a part whose commit is yet to come.
func createPending(resource Resource, object metav1.Object, now time.Time) Action {
	markPending(object, now)
	return create(resource, object)
}

func markPending(object metav1.Object, now time.Time) {
	object.SetLabels(maputil.Merge(object.GetLabels(), map[string]string{pendingLabel: labelTime(now.Add(CommitTimeout + maxWriteDelay))}))
}

func labelTime(at time.Time) string { return strconv.FormatInt(objects.RoundUp(at).Unix(), 10) }

// pendingUntil returns the zero time for an object that is not pending.
func pendingUntil(object metav1.Object) time.Time {
	seconds, err := strconv.ParseInt(object.GetLabels()[pendingLabel], 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

func (p part) pending() bool { return !pendingUntil(p).IsZero() }

func ownerReference(fn *fv1.Function) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: "Function", Name: fn.Name, UID: fn.UID}
}

func isFunction(owner metav1.OwnerReference) bool {
	return owner.Kind == "Function" && owner.APIVersion == apiVersion
}

// ownersWith returns the object's owners, with these Functions in the place of those that own it now.
func ownersWith(object metav1.Object, functions ...*fv1.Function) []metav1.OwnerReference {
	owners := slices.DeleteFunc(slices.Clone(object.GetOwnerReferences()), isFunction)
	for _, fn := range functions {
		owners = append(owners, ownerReference(fn))
	}
	return owners
}

// wantedOwners returns the Functions that should own a part which the console made.
//
// Kubernetes deletes a part with its last owner, even if others have come to use it without our knowing: through
// kubectl, or through a console of an earlier release. So what is meant to be shared has no owner. That is an
// Environment, and a route that an operator has split between functions.
func (p part) wantedOwners() []*fv1.Function {
	if p.resource == Environments || len(p.targets()) > 1 {
		return nil
	}
	return p.users
}

// hasWrongOwners is false for what an operator made, whose owners are not ours to choose.
func (p part) hasWrongOwners() bool {
	if !wellknown.MadeByConsole(p) {
		return false
	}
	wanted := p.wantedOwners()
	missing := func(fn *fv1.Function) bool { return !ownedBy(p.Object, fn) }
	unwanted := func(owner metav1.OwnerReference) bool {
		return isFunction(owner) && !slices.ContainsFunc(wanted, func(fn *fv1.Function) bool { return fn.UID == owner.UID })
	}
	return slices.ContainsFunc(wanted, missing) || slices.ContainsFunc(p.GetOwnerReferences(), unwanted)
}

func ownedBy(object metav1.Object, fn *fv1.Function) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == fn.UID })
}

// goesWithLastUser tells an Environment that the console has seen in use.
func (p part) goesWithLastUser() bool {
	return p.resource == Environments && p.GetLabels()[usedLabel] == string(p.GetUID())
}

// unsettled reports whether a part that is in use needs [part.settle].
func (p part) unsettled() bool {
	return p.pending() || p.hasWrongOwners() || p.resource == Environments && wellknown.MadeByConsole(p) && !p.goesWithLastUser()
}

// settle removes the pending mark, and says what the part goes with.
func (p part) settle() Action {
	labels := fields{pendingLabel: nil}
	if p.resource == Environments && wellknown.MadeByConsole(p) {
		labels[usedLabel] = p.GetUID()
	}
	metadata := fields{"labels": labels}
	if p.hasWrongOwners() {
		metadata["ownerReferences"] = ownersWith(p, p.wantedOwners()...)
	}
	return patch(p.resource, p.Object, metadata, nil)
}

// deleteOnceUnused is for a part that no Function may own. If the deletion of its Function then fails, [Cleanup] finds
// it in use and removes the mark.
func (p part) deleteOnceUnused() Action {
	return patch(p.resource, p.Object, fields{"labels": fields{pendingLabel: noWait}}, nil)
}

// orphaned reports whether the part is unused, and was meant to go with Functions that have been deleted.
func (s *Snapshot) orphaned(p part) bool {
	owners := p.GetOwnerReferences()
	mayExist := func(owner metav1.OwnerReference) bool {
		fn := s.Function(owner.Name)
		return !isFunction(owner) || fn != nil && fn.UID == owner.UID
	}
	ownersAreGone := len(owners) > 0 && !slices.ContainsFunc(owners, mayExist)
	return p.unused() && (ownersAreGone || p.goesWithLastUser() || p.GetLabels()[pendingLabel] == noWait)
}
