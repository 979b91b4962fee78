package tenants

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// ByRoutePrefix returns the tenant whose [Tenant.RoutePrefix] that is, unless it is suspended or being deleted. It asks
// the API server nothing.
func (d *Directory) ByRoutePrefix(prefix string) (Tenant, bool) {
	// No sign-up takes a prefix that is in use, but an operator or an earlier release may have. The oldest keeps it.
	var oldest *corev1.Namespace
	for _, name := range d.prefixes.get(prefix) {
		if namespace := d.Cached(name); namespace != nil && (oldest == nil || namespace.CreationTimestamp.Before(&oldest.CreationTimestamp)) {
			oldest = namespace
		}
	}
	if oldest == nil || checkServed(oldest) != nil {
		return Tenant{}, false
	}
	return Of(oldest), true
}

// prefixIndex has the sorted names of the namespaces by their route prefix. One goroutine writes it, and any may read it.
type prefixIndex struct{ names sync.Map }

func (p *prefixIndex) get(prefix string) []string {
	stored, _ := p.names.Load(prefix)
	names, _ := stored.([]string)
	return names
}

func (p *prefixIndex) add(name string) {
	prefix := Tenant{Name: name}.RoutePrefix()
	names := p.get(prefix)
	if i, found := slices.BinarySearch(names, name); !found {
		p.names.Store(prefix, slices.Insert(slices.Clone(names), i, name))
	}
}

func (p *prefixIndex) remove(name string) {
	prefix := Tenant{Name: name}.RoutePrefix()
	if others := slices.DeleteFunc(slices.Clone(p.get(prefix)), func(other string) bool { return other == name }); len(others) > 0 {
		p.names.Store(prefix, others)
	} else {
		p.names.Delete(prefix)
	}
}
