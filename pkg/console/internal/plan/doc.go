// Package plan decides what the console writes. Its functions take a [Snapshot] of one tenant and the time, and
// return a [Plan], which is a list of writes. They make no request; package changes carries the plans out.
//
// # One write commits a change
//
// A function is a Function and its parts: a Package, an HTTPTrigger, its TimeTriggers, and the Environment that it
// shares with others. Users see a change only when the Function is written, so that write is the last of each plan,
// and is called the commit. Creating the function "f" goes like this:
//
//	create environments/python-env   pending
//	create packages/f-pkg            pending
//	create httptriggers/f-route      pending
//	create functions/f               the commit
//
// The replica may die after any of these. No record of the change is needed to finish it, because [Cleanup] can tell
// from each part what is to become of it:
//
//	The part is                              Cleanup
//	used by a Function                       removes the pending mark, and makes that Function its owner
//	unused, and pending                      deletes it, once its commit can no longer arrive
//	unused, and all its owners are gone      deletes it, as Kubernetes' garbage collector would
//	a Package that a commit has replaced     deletes it
//	anything else                            leaves it: it may be an operator's, or have been restored before its Function
//
// So one write commits a delete too: the parts have lost their owner, and go. An Environment, which is shared, and
// what an operator made are never owned. They are marked as pending just before the last Function that uses them goes.
package plan
