package plan

import (
	"encoding/json"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Resource is a kind of object, as the API server's paths name it.
type Resource string

// Route locks are in the install namespace, and all others in the tenant's.
const (
	Functions    Resource = "functions"
	Environments Resource = "environments"
	Packages     Resource = "packages"
	HTTPTriggers Resource = "httptriggers"
	TimeTriggers Resource = "timetriggers"
	Secrets      Resource = "secrets"
	RouteLocks   Resource = "leases"
)

// Verb is a kind of write.
type Verb string

// The verbs are the API server's.
const (
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
)

// Action is one write.
type Action struct {
	Verb     Verb
	Resource Resource
	// Object is what a Create or an Update writes. For a Patch or a Delete, it is the object as it was read.
	Object metav1.Object
	// Patch is a JSON merge patch. Unlike an Update, it does not conflict with another role's write of the status.
	Patch map[string]any
	// IfLocked is the outcome of creating a route lock that another tenant holds. If it is nil, the plan goes on.
	IfLocked error
	// DryRun only asks whether the API server would take a Patch.
	DryRun bool
	// CodeFrom names the Package whose source and build a new one gets. A snapshot holds neither.
	CodeFrom string
	// FreesCode says that no other release has the archives of a Package that is deleted.
	FreesCode bool
}

func (a Action) String() string {
	return fmt.Sprintf("%s %s/%s", a.Verb, a.Resource, a.Object.GetName())
}

// Plan is a list of writes that are made in order, up to the first that fails.
type Plan []Action

// Commit returns the write that makes the plan's change take effect.
func (p Plan) Commit() Action { return p[len(p)-1] }

type fields = map[string]any

func create(resource Resource, object metav1.Object) Action {
	return Action{Verb: Create, Resource: resource, Object: object}
}

func remove(resource Resource, object metav1.Object) Action {
	return Action{Verb: Delete, Resource: resource, Object: object}
}

// patch changes the metadata, and the spec unless that is nil. It names the object's UID, so that it fails on a later
// object of the same name.
func patch(resource Resource, object metav1.Object, metadata, spec fields) Action {
	metadata["uid"] = object.GetUID()
	changes := fields{"metadata": metadata}
	if spec != nil {
		changes["spec"] = spec
	}
	return Action{Verb: Patch, Resource: resource, Object: object, Patch: changes}
}

// change returns the patch that does to the object what edit does to a copy of it.
func change[T interface {
	metav1.Object
	DeepCopy() T
}](resource Resource, object T, edit func(T)) Action {
	edited := object.DeepCopy()
	edit(edited)
	// API types always encode, and two objects always have a difference.
	before, _ := json.Marshal(object)
	after, _ := json.Marshal(edited)
	difference, _ := jsonpatch.CreateMergePatch(before, after)
	var changes struct{ Metadata, Spec fields }
	_ = json.Unmarshal(difference, &changes)
	if changes.Metadata == nil {
		changes.Metadata = fields{}
	}
	return patch(resource, object, changes.Metadata, changes.Spec)
}

func setLabel(resource Resource, object metav1.Object, key, value string) Action {
	return patch(resource, object, fields{"labels": fields{key: value}}, nil)
}
