// Package delivery makes the calls of a trigger role, through the router's internal listener.
//
// It has one type for each level. A process has one [Caller], which sends single requests and holds the budgets that
// all tenants share. Each tenant has a [Dispatcher], which holds its share of them. Each trigger has an [Outbox], which
// queues its calls, retries them, and knows what its conditions should say.
//
// A call is retried only while it is certain not to have reached the function, so this package never runs a function
// twice for one message.
//
// The order of locks is the role's own lock, then Dispatcher.mu or callSlots.mu, then budget.mu. The functions of a
// [Message] are called with no lock held, so they may take the role's.
package delivery
