// Package importer makes a tenant from an export.
//
// It first decides, from the file and a survey of the install, whether the import can be done. It then makes the
// namespace without its label, fills it, and sets the label last. So no role meets half a tenant, and an import that
// is cut short leaves a suspended one, which the next run completes.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/exportfile"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// One of these on a Namespace holds the ID of a file: the first until its import is complete, and then the second.
const (
	importingAnnotation = "fission.io/importing"
	importedAnnotation  = "fission.io/imported"

	// maxNamed is how many objects a refusal names.
	maxNamed = 5
)

// Options are the operator's choices.
type Options struct {
	// Name, if set, takes the place of the namespace's.
	Name string
	// Annotations take the place of the file's. An empty value drops one.
	Annotations map[string]string
	// Images maps the beginnings of images' names to new ones.
	Images map[string]string
	// AcceptGrants allows all of [Plan.Grants].
	AcceptGrants bool
}

// Plan is an import that has been thought through, and not begun. Its lists are for the operator.
type Plan struct {
	// Tenant is as it will be here.
	Tenant tenant.Tenant
	// Done says that this file has been imported into the namespace before.
	Done bool
	// Grants are what the file would give the tenant beyond what any new one gets.
	Grants []string
	// Images are those that the tenant's pods will pull.
	Images   []string
	Warnings []string
	// Refusals must be empty for the plan to be applied.
	Refusals []string

	file    *exportfile.File
	target  target
	objects []tenant.Object
}

func newPlan(file *exportfile.File, t tenant.Tenant, target target, options Options, now time.Time) *Plan {
	p := &Plan{Tenant: t, file: file, target: target}
	if p.Done = target.annotation(importedAnnotation) == file.ID; p.Done {
		p.checkStillThere()
		return p
	}
	p.prepareObjects(options.Images)
	p.checkNamespace()
	p.checkContent()
	p.checkAnnotations(options)
	p.findGrants(options)
	p.findWarnings(now)
	return p
}

// tenantOf applies the options to the file's tenant.
func tenantOf(file *exportfile.File, options Options) (tenant.Tenant, error) {
	t := file.Manifest.Tenant
	if t.Console && options.Name != "" && options.Name != t.Name {
		return t, errors.New("a console tenant cannot take another name, since the console derives it from its owner's token")
	}
	t.Name = cmp.Or(options.Name, t.Name)
	t.Annotations = map[string]string{}
	maps.Copy(t.Annotations, file.Manifest.Tenant.Annotations)
	maps.Copy(t.Annotations, options.Annotations)
	return t, t.Validate()
}

func (p *Plan) refuse(format string, args ...any) {
	p.Refusals = append(p.Refusals, fmt.Sprintf(format, args...))
}

func (p *Plan) resumed() bool { return p.target.annotation(importingAnnotation) == p.file.ID }

// prepareObjects rewrites all that is known before the archives are stored.
func (p *Plan) prepareObjects(replacements map[string]string) {
	// Of two prefixes that match, the longer comes first.
	prefixes := slices.Sorted(maps.Keys(replacements))
	slices.Reverse(prefixes)
	unused, images := sets.New(prefixes...), sets.New[string]()
	for _, object := range p.file.Objects {
		object = object.DeepCopy()
		p.objects = append(p.objects, object)
		tenant.Relocate(object, p.Tenant.Name)
		if stand := p.Tenant.Annotations[tenant.StandAnnotation]; stand != "" && tenant.IsRoster(object) {
			tenant.RenameStand(object, p.file.Manifest.Tenant.Annotations[tenant.StandAnnotation], stand)
		}
		tenant.EditImages(object, func(image string) string {
			if i := slices.IndexFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(image, prefix) }); i >= 0 {
				unused.Delete(prefixes[i])
				image = replacements[prefixes[i]] + strings.TrimPrefix(image, prefixes[i])
			}
			images.Insert(fmt.Sprintf("%.300q", image) + p.imageRemark(object))
			return image
		})
		err := tenant.EditURLs(object, func(url string) (string, error) {
			if p.file.Archives[url] == nil && p.target.IsStored(url) {
				return "", errors.New("it is not in the file, and its URL names an archive of this install")
			}
			return url, nil
		})
		if err != nil {
			p.refuse("Cannot take %v.", err)
		}
	}
	p.Images = sets.List(images)
	for _, prefix := range sets.List(unused) {
		p.refuse("No image begins with %q, which --image names.", prefix)
	}
}

// imageRemark is for the Environments that follow the console's settings.
func (p *Plan) imageRemark(object tenant.Object) string {
	if p.Tenant.Console && p.target.Console && object.GetAnnotations()["fission-console/spec"] != "" {
		return ", unless the console has another for that language"
	}
	return ""
}

func (p *Plan) checkNamespace() {
	name, existing := p.Tenant.Name, p.target.namespace
	labelled := &corev1.Namespace{}
	labelled.Name, labelled.Labels = name, map[string]string{tenancy.ManagedLabel: "true"}
	switch {
	case !p.target.Tenancy.Wants(labelled):
		p.refuse("The namespace %s cannot be a tenant here. Name another with --as.", name)
	case !p.Tenant.Console && tenant.HasConsoleName(name):
		p.refuse("The name %s is kept for a console tenant. Name another with --as.", name)
	case existing != nil && existing.DeletionTimestamp != nil:
		p.refuse("The namespace %s is being deleted. Wait until it has gone.", name)
	}
}

// checkContent refuses to mix the file's objects with others, or to replace any.
func (p *Plan) checkContent() {
	inFile := sets.New[tenant.ID]()
	for _, object := range p.objects {
		inFile.Insert(tenant.IDOf(object))
	}
	var others []string
	for _, object := range p.target.content {
		id := tenant.IDOf(object)
		if inFile.Has(id) && !p.resumed() || !inFile.Has(id) && slices.Contains(tenant.FissionKinds, id.Kind) {
			others = append(others, id.String())
		}
	}
	if len(others) > 0 {
		p.refuse("The namespace %s has other content: %s. Delete that, or name another namespace with --as.", p.Tenant.Name, someOf(others))
	}
}

// checkStillThere keeps a second import from passing for a restore of what has been deleted since the first. Packages,
// Environments and stand-ins do not count, since the console deletes those by itself.
func (p *Plan) checkStillThere() {
	present := sets.New[tenant.ID]()
	for _, object := range p.target.content {
		present.Insert(tenant.IDOf(object))
	}
	var missing []string
	for _, object := range p.file.Objects {
		id := tenant.IDOf(object)
		if !present.Has(id) && id.Kind != tenant.Packages && id.Kind != tenant.Environments && object.GetLabels()[annotation.StandInLabel] == "" {
			missing = append(missing, id.String())
		}
	}
	if len(missing) > 0 {
		p.refuse("These have gone since that import: %s. To get them back, delete the namespace first, or name another with --as.", someOf(missing))
	}
}

func someOf(names []string) string {
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
	}
	return strings.Join(names, ", ")
}

func (p *Plan) checkAnnotations(options Options) {
	wanted := p.Tenant.Annotations
	if profile := wanted[annotation.Profile]; profile != "" && !slices.Contains(p.target.Profiles, profile) {
		p.refuse("This install has no profile %.100q. Add it, or choose one of %s with --annotate %s=NAME.",
			profile, strings.Join(p.target.Profiles, ", "), annotation.Profile)
	}
	for _, key := range []string{annotation.Owner, tenant.StandAnnotation} {
		_, chosen := options.Annotations[key]
		if has := p.target.annotation(key); !chosen && !p.resumed() && has != "" && wanted[key] != "" && has != wanted[key] {
			p.refuse("The namespace has %s=%.100q, and the file has %.100q. If they are the same party, say which holds with --annotate.", key, has, wanted[key])
		}
	}
	// A prefix that two namespaces have reserved is nobody's.
	for _, prefix := range reservations(wanted) {
		for _, other := range p.target.others {
			if slices.Contains(reservations(other.Annotations), prefix) {
				p.refuse("The prefix %.100q is reserved for the namespace %s. Free it there, or replace it with --annotate %s=PREFIXES.", prefix, other.Name, annotation.RoutePrefixes)
			}
		}
	}
}

func reservations(annotations map[string]string) (prefixes []string) {
	for _, prefix := range tenant.List(annotations[annotation.RoutePrefixes]) {
		prefixes = append(prefixes, "/"+strings.Trim(prefix, "/"))
	}
	return prefixes
}

// findGrants lists what the file asks for, and the operator has not chosen by an option. The file may be another party's,
// and a grant takes routes from other tenants or gives rights on the nodes as soon as it is written.
func (p *Plan) findGrants(options Options) {
	usual := map[string]string{annotation.Profile: "default"}
	if p.Tenant.Console {
		usual = map[string]string{annotation.Profile: "console", annotation.RoutePrefixes: p.Tenant.ConsolePrefix()}
	}
	for _, key := range tenant.Annotations {
		_, chosen := options.Annotations[key]
		value := p.Tenant.Annotations[key]
		if !chosen && value != "" && value != usual[key] && key != annotation.Owner && key != tenant.StandAnnotation {
			p.Grants = append(p.Grants, fmt.Sprintf("%s=%q", key, value))
		}
	}
	switch name := p.Tenant.Name; {
	case options.Name != "" || p.resumed():
	case p.target.IsStatic(name):
		p.Grants = append(p.Grants, fmt.Sprintf("The static namespace %s, which may take any host, and whose Secrets its functions can read.", name))
	case p.target.namespace != nil:
		p.Grants = append(p.Grants, fmt.Sprintf("The namespace %s, which exists, and whose Secrets its functions can read.", name))
	}
	if len(p.Grants) > 0 && !options.AcceptGrants {
		p.refuse("The file asks for more than a new tenant gets. Allow it with --accept-grants, or choose for yourself with --annotate and --as.")
	}
}
