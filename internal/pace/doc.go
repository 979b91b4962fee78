// Package pace spreads work for many tenants over time, and lets a cold start go ahead of it.
//
// Suppose that an operator labels a thousand namespaces. If a role began on all of them at once, their requests would
// queue in the API client's rate limiter, use up their timeouts there, and begin again without progress. So:
//
//   - Each piece of work first waits for a [Slot] of a [Semaphore], with no timeout running.
//   - A slot is released after a second even if the work goes on, so that stuck tenants cannot hold all slots.
//   - Neither that second nor the work's timeout ([WithTimeout]) counts the time spent in the [RateLimiter]. A limiter
//     that is behind would otherwise let in ever more work, and fail what it had let in.
//   - While a caller waits for a tenant ([Priority.Expedite]), that tenant's work needs no slot and has a rate of its
//     own, and other tenants' requests are held back for a moment.
//
// client-go tells its rate limiter nothing of a request but the context. So the context carries one value, a [Work],
// which says whose request it is. It is data only: every rule that follows from it is in [RateLimiter.Wait].
//
// No lock in this package is held while another is taken, except that a hold's is taken before its countdown's.
package pace
