// Package annotation names the annotations, labels and objects that one role or command writes and another reads.
package annotation

const (
	// Visibility is set on an HTTPTrigger. Any value but "" and "public" leaves the trigger without a route.
	Visibility = "fission.io/visibility"
	// RoutePrefixes is set on a Namespace, and lists the path prefixes that are reserved for it.
	RoutePrefixes = "fission.io/route-prefixes"
	// Hosts is set on a Namespace, and lists the hosts that its triggers may name.
	Hosts = "fission.io/hosts"
	// Owner is set on a Namespace, and says whose the tenant is, and who gets its bill.
	Owner = "fission.io/owner"
	// Profile is set on a Namespace, and names its profile.
	Profile = "fission.io/profile"
	// Quota is set on a Namespace, and overrides limits of its profile's quota, as in "functions=50,limits.cpu=4".
	Quota = "fission.io/quota"
)

const (
	// RosterName is the ConfigMap, in one of the console's namespaces, that lists the tenant's members and keys. The chart
	// lets the console read those of that name in all namespaces.
	RosterName = "fission-console-roster"
	// RosterKey holds that list.
	RosterKey = "roster.json"
)

// StandInLabel on a Function names the function for which it runs another release: one that is being proved, or
// that has a share of the calls. Its code sees that name as its own, and usage does not count it as a function.
const StandInLabel = "fission.io/stand-in-for"
