// Package tenanthost recognizes the hosts that tenants have under the router's tenant domain.
//
// The host shop.fn.example.com stands for the prefix /shop. So a tenant gets an origin of its own with no further
// claim or grant, and whatever keeps others out of its prefix keeps them off its host.
package tenanthost

import "strings"

// Domain is a name in DNS, in lower case. The empty Domain has no hosts.
type Domain string

// Label takes a Host header, and reports whether it lies below the domain, on any port and in any case. The label is
// empty for a host such as a.b.<domain>. That is nobody's, since it could set the cookies of b.<domain>.
func (d Domain) Label(host string) (label string, below bool) {
	if d == "" {
		return "", false
	}
	name, _, _ := strings.Cut(host, ":")
	name = strings.TrimRight(name, ".")
	dot := len(name) - len(d) - 1
	if dot < 0 || name[dot] != '.' || !strings.EqualFold(name[dot+1:], string(d)) {
		return "", false
	}
	if strings.ContainsFunc(name[:dot], func(r rune) bool { return !isLabelRune(r) }) {
		return "", true
	}
	return strings.ToLower(name[:dot]), true
}

func isLabelRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-'
}
