package plan

import (
	"maps"
	"slices"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
)

const (
	// CommitTimeout is how long after it was planned a change may send its last write.
	CommitTimeout = 12 * time.Second
	// maxWriteDelay is how long after its sender gave up a write may still be stored.
	maxWriteDelay = 10 * time.Second

	// pendingLabel marks a part that was created ahead of its commit. It holds the time, in Unix seconds, after which
	// that commit cannot arrive any more.
	//
	// Removing the mark from an Environment must not replace its pods. They inherit its annotations and labels, but
	// none of them inherits a label that begins with fission.io/.
	pendingLabel = "fission.io/pending-until"
)

// part is an object that exists for the sake of Functions.
type part struct {
	metav1.Object
	resource Resource
	// users are the Functions that refer to it, or that it refers to.
	users []*fv1.Function
}

// parts returns the triggers first, so that nothing calls a function whose code is being deleted.
func (s *Snapshot) parts() []part {
	users := map[key][]*fv1.Function{}
	for _, fn := range list[*fv1.Function](s, Functions) {
		for _, used := range []key{{Packages, objects.PackageOf(fn)}, {Environments, fn.Spec.Environment.Name}} {
			users[used] = append(users[used], fn)
		}
	}
	var parts []part
	for _, resource := range []Resource{HTTPTriggers, TimeTriggers, Packages, Environments} {
		for _, object := range list[metav1.Object](s, resource) {
			p := part{Object: object, resource: resource, users: users[key{resource, object.GetName()}]}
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

func (p part) unused() bool { return len(p.users) == 0 }

func (p part) delete() Action { return remove(p.resource, p.Object) }

// createPending creates a part whose commit is yet to come.
func createPending(resource Resource, object metav1.Object, now time.Time) Action {
	until := objects.RoundUp(now.Add(CommitTimeout + maxWriteDelay))
	object.SetLabels(maputil.Merge(object.GetLabels(), map[string]string{pendingLabel: strconv.FormatInt(until.Unix(), 10)}))
	return create(resource, object)
}

// pendingUntil returns the zero time for a part that is not pending.
func (p part) pendingUntil() time.Time {
	seconds, err := strconv.ParseInt(p.GetLabels()[pendingLabel], 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

func (p part) pending() bool { return !p.pendingUntil().IsZero() }

func ownerReference(fn *fv1.Function) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: fv1.SchemeGroupVersion.String(), Kind: "Function", Name: fn.Name, UID: fn.UID}
}

func isFunction(owner metav1.OwnerReference) bool {
	return owner.APIVersion == fv1.SchemeGroupVersion.String() && owner.Kind == "Function"
}

// ownersWith returns the object's owners, with these Functions in the place of those that own it now.
func ownersWith(object metav1.Object, functions ...*fv1.Function) []metav1.OwnerReference {
	owners := slices.DeleteFunc(slices.Clone(object.GetOwnerReferences()), isFunction)
	for _, fn := range functions {
		owners = append(owners, ownerReference(fn))
	}
	return owners
}

// needsAdoption reports whether the part is in use, and is pending or lacks one of its users among its owners.
func (p part) needsAdoption() bool {
	owners := sets.New[types.UID]()
	for _, owner := range p.GetOwnerReferences() {
		owners.Insert(owner.UID)
	}
	lacksOwner := slices.ContainsFunc(p.users, func(fn *fv1.Function) bool { return !owners.Has(fn.UID) })
	return !p.unused() && (lacksOwner || p.pending())
}

// adopt makes the part's users its owners, and removes the pending mark.
func (p part) adopt() Action {
	metadata := fields{"ownerReferences": ownersWith(p, p.users...), "labels": fields{pendingLabel: nil}}
	return patch(p.resource, p.Object, metadata, nil)
}

// orphaned reports whether the part is unused, and was owned only by Functions that have been deleted.
func (s *Snapshot) orphaned(p part) bool {
	owners := p.GetOwnerReferences()
	mayExist := func(owner metav1.OwnerReference) bool {
		fn := s.Function(owner.Name)
		return !isFunction(owner) || fn != nil && fn.UID == owner.UID
	}
	return p.unused() && len(owners) > 0 && !slices.ContainsFunc(owners, mayExist)
}
