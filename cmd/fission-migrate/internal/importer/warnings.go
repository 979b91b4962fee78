package importer

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
)

// findWarnings lists what will not be as it was.
func (p *Plan) findWarnings(now time.Time) {
	warn := func(format string, args ...any) { p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...)) }
	static := p.target.IsStatic(p.Tenant.Name)
	if p.Tenant.Console && !p.target.Console {
		warn("The console is off here. Only the tenant's public functions and schedules will work, on the images that the file names.")
	}
	if p.Tenant.Suspended && (static || p.target.namespace != nil && p.target.Tenancy.Wants(p.target.namespace)) {
		warn("The tenant was suspended, but the namespace %s is served here, so its routes and schedules will run.", p.Tenant.Name)
	}
	for _, object := range p.objects {
		switch id := tenant.IDOf(object); id.Kind {
		case tenant.Functions:
			expiry, err := time.Parse(time.RFC3339, object.GetAnnotations()["fission-console/expires-at"])
			if err == nil && expiry.Before(now) && p.Tenant.Console && p.target.Console {
				warn("%s expired at %s, so the console will delete it.", id, expiry.Format(time.RFC3339))
			}
		case tenant.HTTPTriggers:
			// The router reports the conflicts of public routes. A private one claims nothing there.
			path, _, _ := unstructured.NestedString(object.Object, "spec", "relativeurl")
			if prefix := prefixOf(object); prefix != "" {
				path = prefix + "/*"
			}
			if holder := p.target.routeLocks[shape(path)]; p.Tenant.Console && holder != "" && holder != p.Tenant.Name {
				warn("The route %.300q of %s is taken by the tenant %s. It will answer to this tenant's token, but cannot be chosen again once it is given up.", path, id, holder)
			}
		case tenant.QueueTriggers, tenant.Canaries:
			if !static {
				warn("%s will have no effect, since its kind is served only in static namespaces.", id)
			}
		}
	}
}
