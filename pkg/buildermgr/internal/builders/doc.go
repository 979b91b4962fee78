// Package builders runs a builder for each of a tenant's Environments that asks for one, and finds its pod.
//
// A tenant's [Fleet] has a queue with one worker, which writes the Deployments and Services (reconcile.go) and notes
// how that went. The workers of the package "packages" read those notes through [Fleet.Find] (find.go).
//
// A Fleet has one lock. It is never held during a request, or while the Fleet calls back into the package "packages",
// whose lock is in turn never held during a call of the Fleet. So the two locks have no order.
package builders
