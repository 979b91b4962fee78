// Package directory follows each tenant's Functions, HTTPTriggers and pods. It decides which triggers are served, and
// tells the listeners where a request goes. On the leader it also writes the result into each trigger's status.
//
// A trigger that arrives takes three steps. compile.go turns it into a route, or a refusal, by the tenant's own objects
// and grants. trigger.go tells the ledger of route claims which area it wants, and puts the route into the table once the
// trigger has the claim. publish.go, on the leader, asks the ledger for its decision, and writes that, after which every
// replica sees the trigger again with its claim.
//
// # Locks
//
// Each tenant has one lock, and no two tenants' are held together. It is taken before the locks of the ledger, the
// table, the metrics and package pods. The ledger and the table call back, under their own locks, when another tenant's
// change concerns a trigger, so such a callback only adds to a work queue and wakes the waiters of await.go. A public
// request takes none of these locks to find its route.
package directory
