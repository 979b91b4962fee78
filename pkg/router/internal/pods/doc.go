// Package pods gives each request a pod of its function: at once if one has room, and otherwise after a wait in
// which the executor is asked for more. It knows the pods from the tenants' watches, and tells the executor which
// are in use.
//
// A [Fleet] has a [Tenant] for each tenant, which has a [Balancer] for each function. A request takes a [Slot] on one
// of the balancer's pods, sends through it, and releases it. The balancer is made of parts that each keep one kind
// of state:
//
//   - endpointSet: the function's pods, and which of them may get a request
//   - waitQueue: the requests that wait for a slot, and how long they may
//   - podSearch: the calls to the executor for more pods, and when the next one may be made
//   - activePods: the pods that belong in the next activity report
//
// # Locks
//
// The order is Tenant.mu, Balancer.mu, Fleet.mu. The lock in a pod's HTTP client and that of
// podInfos come after Balancer.mu too. A balancer's parts have no lock of their own, and all their methods need
// Balancer.mu. No lock is held during a call to the executor or to a pod.
package pods
