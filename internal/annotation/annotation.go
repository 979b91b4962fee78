// Package annotation names the annotations that one role or command writes and another reads.
package annotation

const (
	// Visibility is set on an HTTPTrigger. Any value but "" and "public" leaves the trigger without a route.
	Visibility = "fission.io/visibility"
	// RoutePrefixes is set on a Namespace, and lists the path prefixes that are reserved for it.
	RoutePrefixes = "fission.io/route-prefixes"
	// Hosts is set on a Namespace, and lists the hosts that its triggers may name.
	Hosts = "fission.io/hosts"
)
