// Package routeclaim decides which tenant gets which requests. In this package a claim is always a route claim.
//
// Tenants A and B both create a trigger for /pay. The router's replicas watch each tenant separately, so one may see
// A's trigger first and another B's. If each served what it saw first, the same URL would reach different tenants. So
// only the leader decides. It writes a claim into the status of the trigger that wins, with the [Area] and the time,
// and every replica serves only what is claimed. A replica that knows only some tenants, or has just started, then
// comes to the same result as the rest.
//
// Each replica has one [Ledger], with an [Owner] for each tenant and a [Claimant] for each trigger. A trigger that
// wants an area for which it has no claim is a candidate, until the leader has written its decision.
//
//   - claimant.go follows one trigger, and has the leader's decision.
//   - conflicts.go, ownprefix.go and wholehost.go have the rules, over the indexes of index.go.
//   - status.go is the form in which a claim is stored, and v1.go reads and migrates the form before it.
//   - hold.go and record.go keep a tenant's claims in force while its triggers cannot be read.
//
// # Locks
//
// Ledger.mu is the only lock, and guards the owners and the claimants too. Callers take it after their own locks. What
// a request needs ([Claimant.Serves], [Ledger.SoleOwner], [Ledger.Site] and [Ledger.PrefixHolder]) reads atomic
// values, and takes no lock.
package routeclaim
