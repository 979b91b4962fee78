// Package grants reads what the operator allows a tenant's triggers, from annotations of its Namespace.
package grants

import (
	"net"
	"slices"
	"strings"
	"unicode"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

// The annotations that only the router knows. Like annotation.RoutePrefixes and annotation.Hosts, each is a list,
// separated by commas or spaces.
const (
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

func (g Grants) list(key string) []string {
	return strings.FieldsFunc(g.Annotations[key], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// Prefixes returns the reserved prefixes. One that lacks its first slash is given it.
func (g Grants) Prefixes() []string {
	prefixes := g.list(annotation.RoutePrefixes)
	for i, prefix := range prefixes {
		prefixes[i] = "/" + strings.TrimPrefix(prefix, "/")
	}
	return prefixes
}

// Hosts returns the granted hosts, as written.
func (g Grants) Hosts() []string { return g.list(annotation.Hosts) }

// Lists reports whether the annotation with the key has the value, or "*".
func (g Grants) Lists(key, value string) bool {
	return g.Static || slices.ContainsFunc(g.list(key), func(item string) bool { return item == all || item == value })
}

// Host reports whether the host is granted, on any port. The empty one stands for all, which only "*" grants.
func (g Grants) Host(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.ToLower(host)
	return g.Static || slices.ContainsFunc(g.list(annotation.Hosts), func(item string) bool {
		item = strings.ToLower(item)
		return item == all || item == host || strings.HasPrefix(item, "*.") && strings.HasSuffix(host, item[1:])
	})
}
