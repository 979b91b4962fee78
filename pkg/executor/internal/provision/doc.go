// Package provision gives each tenant what Fission needs in its namespace, repairs it, and takes it away again.
//
//   - RoleBindings for the roles and for the tenant's pods (bindings.go), the first two of them ahead of all other
//     work (gate.go).
//   - The pods' ServiceAccounts (accounts.go) and the Secret with the tenant's keys (keys.go).
//   - What the tenant's profile asks for: a ResourceQuota, a LimitRange and NetworkPolicies (profile.go, network.go).
//     recount.go gets the quota counted just after an install.
//
// tenant.go has the order of these steps, and remove.go the order of a removal. Each step compares what it wants with
// an informer's cache, and makes a request only if they differ, so an idle tenant costs the API server nothing.
//
// The package has no locks. The namespace manager never overlaps its calls for one tenant, and what other goroutines
// read is atomic.
package provision
