package plan

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// replacedAnnotation on a Function lists the UIDs of the Packages that deploys have replaced, separated by commas. It
// is written by the commit itself, so that the old Package is deleted exactly if the new one has taken its place.
const replacedAnnotation = "fission-console/replaced-packages"

func replacedPackages(fn *fv1.Function) []string {
	return strings.FieldsFunc(fn.Annotations[replacedAnnotation], func(r rune) bool { return r == ',' })
}

// CreateFunction creates the parts of a function, and then the Function.
func CreateFunction(s *Snapshot, d objects.Draft, now time.Time) (Plan, error) {
	d.Route = cmp.Or(d.Route, s.Tenant.RoutePrefix()+"/"+d.Name)
	if d.TTL > 0 {
		d.Expires = now.Add(d.TTL)
	}
	name, err := s.chooseEnvironment(d.Language, d.Environment)
	if err != nil {
		return nil, err
	}
	d.Environment = name
	if s.Function(d.Name) != nil {
		return nil, problem.New(http.StatusConflict, "the name %q is taken: update that function, delete it, or choose another name", d.Name)
	}

	plan := s.deleteConflicting(d)
	s = s.without(plan)
	if err := s.checkQuota(Functions, Packages, HTTPTriggers); err != nil {
		return nil, err
	}
	lock, err := s.lockRoute(d.Route)
	if err != nil {
		return nil, err
	}
	return slices.Concat(plan, lock, s.createPackage(d.PackageName(), d.Environment, d.Source, now), Plan{
		createPending(HTTPTriggers, objects.HTTPTrigger(s.Tenant.Name, d), now),
		create(Functions, objects.Function(s.Tenant.Name, d, s.Languages)),
	}), nil
}

// deleteConflicting deletes the unused objects that hold the names or the route which the draft needs, since the
// tenant cannot delete them through the API. It also deletes the orphans that the new function would otherwise take
// for its own just before Kubernetes collects them.
func (s *Snapshot) deleteConflicting(d objects.Draft) Plan {
	var plan Plan
	for _, p := range s.parts() {
		var conflicts bool
		switch p.resource {
		case Packages:
			conflicts = p.GetName() == d.PackageName()
		case HTTPTriggers:
			trigger, _ := p.Object.(*fv1.HTTPTrigger)
			callsOneFunction := trigger.Spec.FunctionReference.Type == fv1.FunctionReferenceTypeFunctionName
			conflicts = callsOneFunction && (trigger.Name == d.TriggerName() || trigger.Spec.RelativeURL == d.Route)
		case TimeTriggers:
			conflicts = s.orphaned(p) && slices.Contains(p.targets(), d.Name)
		case Environments:
			conflicts = s.orphaned(p) && p.GetName() == d.Environment && s.Languages.Of(d.Environment) != ""
		}
		if conflicts && p.unused() {
			plan = append(plan, p.delete())
		}
	}
	return plan
}

// chooseEnvironment returns the name of an Environment that exists, or that the console can create.
func (s *Snapshot) chooseEnvironment(language, environment string) (string, error) {
	name := cmp.Or(environment, objects.EnvironmentName(language))
	itsLanguage := s.Languages.Of(name)
	offered := strings.Join(s.Languages.Names(), ", ")
	switch {
	case language != "" && itsLanguage != "" && itsLanguage != language:
		return "", problem.Invalid("environment: %s is not for the language %s; leave one of the two out", name, language)
	case s.Get(Environments, name) != nil, itsLanguage != "":
		return name, nil
	case environment != "":
		return "", problem.Invalid("environment: you have none named %q; name a language instead: %s", name, offered)
	default:
		return "", problem.Invalid("language: name one of %s", offered)
	}
}

// createPackage first creates the Environment, if that is missing.
func (s *Snapshot) createPackage(name, environment string, source objects.Source, now time.Time) Plan {
	var plan Plan
	env, exists := s.Get(Environments, environment).(*fv1.Environment)
	if !exists {
		env = s.Languages.Environment(s.Tenant.Name, s.Languages.Of(environment))
		plan = append(plan, createPending(Environments, env, now))
	}
	return append(plan, createPending(Packages, objects.Package(name, env, source.Content), now))
}

// Settings are those of a function that can be changed. One that is left empty stays as it is.
type Settings struct {
	Timeout    int
	Entrypoint string
}

// UpdateSettings is a single write that needs no snapshot, since it creates nothing that a quota counts.
func UpdateSettings(fn *fv1.Function, settings Settings, now time.Time) Action {
	return patchFunction(fn, settings, fields{}, fields{}, now)
}

// Deploy puts the code into a new Package of that name, and then switches the Function to it. The Function thus
// changes its code, its settings and its generation in one write.
func Deploy(s *Snapshot, function, newPackage string, source objects.Source, settings Settings, now time.Time) (Plan, error) {
	fn := s.Function(function)
	if fn == nil {
		return nil, problem.Missing("function", function)
	}
	environment, err := s.chooseEnvironment("", fn.Spec.Environment.Name)
	if err != nil {
		return nil, err
	}
	if err := s.checkQuota(Packages); err != nil {
		return nil, err
	}

	// The list carries over the Packages of earlier deploys that could not be deleted yet.
	var replaced []string
	earlier := replacedPackages(fn)
	for _, p := range s.parts() {
		// An operator's Package that another function uses too is none of this deploy's business.
		current := p.resource == Packages && slices.Contains(p.users, fn) && (wellknown.MadeByConsole(p) || len(p.users) == 1)
		if uid := string(p.GetUID()); current || slices.Contains(earlier, uid) {
			replaced = append(replaced, uid)
		}
	}
	annotations := fields{replacedAnnotation: strings.Join(replaced, ","), objects.ArchiveAnnotation: nil}
	if source.ArchiveName != "" {
		annotations[objects.ArchiveAnnotation] = source.ArchiveName
	}
	reference := fields{"packageref": fields{"name": newPackage, "resourceversion": nil}}
	return append(s.createPackage(newPackage, environment, source, now), patchFunction(fn, settings, annotations, reference, now)), nil
}

// patchFunction adds the settings to the changes of the Function's annotations and of its reference to its Package.
func patchFunction(fn *fv1.Function, settings Settings, annotations, reference fields, now time.Time) Action {
	annotations[objects.UpdatedAnnotation] = now.UTC().Format(time.RFC3339)
	annotations[wellknown.NewestOnlyAnnotation] = "true"
	if settings.Entrypoint != "" {
		reference["functionName"] = settings.Entrypoint
	}
	spec := fields{"package": reference}
	if settings.Timeout > 0 {
		spec["functionTimeout"] = settings.Timeout
	}
	return patch(Functions, fn, fields{"annotations": annotations}, spec)
}

// DeleteFunction deletes a Function, which takes along all that only it needs.
func DeleteFunction(s *Snapshot, name string) (Plan, error) {
	fn := s.Function(name)
	if fn == nil {
		return nil, problem.Missing("function", name)
	}
	return s.deleteFunction(fn), nil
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
			if s.Languages.Of(p.GetName()) != "" || wellknown.MadeByConsole(p) {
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
