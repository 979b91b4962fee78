package plan

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// layoutVersion is raised when stored objects must be rewritten. It changes the [SettingsDigest], so that the leader
	// visits each tenant once. Version 3 brought owner references, and version 4 the records of releases. [Cleanup] adds both.
	layoutVersion = "4"
	// firstFormatConcurrency is in every Function that the console stored without an [objects.FormatAnnotation].
	firstFormatConcurrency = 10
)

// SettingsDigest changes whenever [Upgrade] may have new work in every tenant.
func SettingsDigest(languages objects.Languages) string {
	return digest.Short([]any{languages, layoutVersion})
}

// Upgrade brings a tenant's objects in line with this release and its settings. Only the leader runs it: during a
// rollout, replicas with different settings would undo each other's writes.
//
// It postpones the functions that pods of an earlier release still serve. A change of the spec would retire those pods,
// and until all roles are upgraded no others may be able to start.
func Upgrade(s *Snapshot, onEarlierPods sets.Set[types.UID]) (plan Plan, postponed bool) {
	for _, fn := range s.FirstFormatFunctions() {
		if onEarlierPods.Has(fn.UID) {
			postponed = true
		} else {
			plan = append(plan, upgradeFunction(fn))
		}
	}
	for _, env := range list[*fv1.Environment](s, Environments) {
		plan = append(plan, s.refreshEnvironment(env)...)
	}
	// Triggers that were restored from a backup, or that an operator made, have no route lock yet.
	for _, trigger := range list[*fv1.HTTPTrigger](s, HTTPTriggers) {
		plan = append(plan, s.createRouteLock(lockedRoute(trigger), nil)...)
	}
	return plan, postponed
}

// FirstFormatFunctions returns those that [Upgrade] has yet to rewrite.
func (s *Snapshot) FirstFormatFunctions() []*fv1.Function {
	return slices.DeleteFunc(s.Functions(), func(fn *fv1.Function) bool {
		return !wellknown.MadeByConsole(fn) || fn.Annotations[objects.FormatAnnotation] != ""
	})
}

// upgradeFunction takes the console's own bound on pods out of a Function of the first format, where it would outrank
// a higher functionPods of the profile. A bound that an operator sets afterwards stays, since the Function is then marked.
func upgradeFunction(fn *fv1.Function) Action {
	var spec fields
	if fn.Spec.Concurrency == firstFormatConcurrency {
		spec = fields{"concurrency": nil}
	}
	return patch(Functions, fn, fields{"annotations": fields{objects.FormatAnnotation: objects.CurrentFormat}}, spec)
}

// refreshEnvironment follows a change of the settings, such as a new image. An operator's edit stays until then.
func (s *Snapshot) refreshEnvironment(env *fv1.Environment) Plan {
	written := env.Annotations[objects.SpecAnnotation]
	if s.Languages.Of(env.Name) == "" || written == "" {
		return nil
	}
	wanted := s.Languages.Environment(s.Tenant.Name, env.Name)
	if written == wanted.Annotations[objects.SpecAnnotation] {
		return nil
	}
	env = env.DeepCopy()
	env.Spec = wanted.Spec
	env.Annotations[objects.SpecAnnotation] = wanted.Annotations[objects.SpecAnnotation]
	return Plan{{Verb: Update, Resource: Environments, Object: env}}
}

// Journal is what earlier releases stored on the tenant's lock before a change, in place of pending marks and owners.
// This release adds nothing to it, and drops it once [Journal.Replay] has been carried out.
//
// The oldest releases stored only a flag, "untidy". It is ignored, since it does not say which objects are left over.
type Journal struct {
	Entries []JournalEntry `json:"leftovers,omitempty"`
	// NotBefore is when a commit that got no answer can no longer arrive.
	NotBefore time.Time `json:"spareUntil,omitzero"`
}

// JournalEntry names the objects that one change touched. Function stands for the triggers that call it.
type JournalEntry struct {
	Function    string `json:"function"`
	Package     string `json:"package,omitempty"`
	Environment string `json:"environment,omitempty"`
}

// Replay deletes those of the journal's objects that the console made and no Function uses. It reports false while it
// is too early for that.
func (j Journal) Replay(s *Snapshot, now time.Time) (plan Plan, due bool) {
	if now.Before(j.NotBefore) {
		return nil, false
	}
	for _, p := range s.parts() {
		named := slices.ContainsFunc(j.Entries, func(entry JournalEntry) bool {
			return p.resource == Packages && p.GetName() == entry.Package ||
				p.resource == Environments && p.GetName() == entry.Environment ||
				slices.Contains(p.targets(), entry.Function)
		})
		if named && p.unused() && wellknown.MadeByConsole(p) {
			plan = append(plan, p.delete())
		}
	}
	return plan, true
}
