// Package grants reads what the operator allows a tenant's triggers, from annotations of its Namespace.
package grants

import (
	"net"
	"slices"
	"strings"
	"unicode"
)

// The annotations. Each is a list, separated by commas or spaces.
const (
	PrefixesAnnotation    = "fission.io/route-prefixes"
	HostsAnnotation       = "fission.io/hosts"
	AnnotationsAnnotation = "fission.io/ingress-annotations"
	SecretsAnnotation     = "fission.io/tls-secrets" //nolint:gosec // The name of an annotation.
	GatewaysAnnotation    = "fission.io/gateways"

	all = "*"
)

// Grants are one tenant's.
type Grants struct {
	// Static namespaces are the operator's own, and need no grant.
	Static      bool
	Annotations map[string]string
}

func (g Grants) list(annotation string) []string {
	return strings.FieldsFunc(g.Annotations[annotation], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// Prefixes returns the reserved prefixes. One that lacks its first slash is given it.
func (g Grants) Prefixes() []string {
	prefixes := g.list(PrefixesAnnotation)
	for i, prefix := range prefixes {
		prefixes[i] = "/" + strings.TrimPrefix(prefix, "/")
	}
	return prefixes
}

// Hosts returns the granted hosts, as written.
func (g Grants) Hosts() []string { return g.list(HostsAnnotation) }

// Lists reports whether the annotation has the value, or "*".
func (g Grants) Lists(annotation, value string) bool {
	return g.Static || slices.ContainsFunc(g.list(annotation), func(item string) bool { return item == all || item == value })
}

// Host reports whether the host is granted, on any port. The empty one stands for all, which only "*" grants.
func (g Grants) Host(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.ToLower(host)
	return g.Static || slices.ContainsFunc(g.list(HostsAnnotation), func(item string) bool {
		item = strings.ToLower(item)
		return item == all || item == host || strings.HasPrefix(item, "*.") && strings.HasSuffix(host, item[1:])
	})
}
