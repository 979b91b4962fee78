// Package plan decides what the console writes. Its functions take a [Snapshot] of one tenant and the time, and
// return a [Plan], which is a list of writes. They make no request; package changes carries the plans out.
//
// # A deploy
//
// A deploy has three plans. Between them the tenant's lock is free, since a build may take minutes.
//
//	[Submit]   create packages/f-pkg         a pending release, with the request in its record
//	[Start]    create functions/f-r1-1a2b    a stand-in, once the function's earlier deploys have ended
//	           (the Package is built, and the executor loads the stand-in into a pod)
//	[Commit]   create or patch functions/f   or else [Fail], which writes the cause into the record
//
// All that is known of a deploy is in the release's record, so any replica can take any step, and none does harm twice.
//
// # One write commits a change
//
// A function is a Function and its parts: its releases' Packages, an HTTPTrigger, its TimeTriggers, and the Environment
// that it shares with others. Users see a change only when the Function is written, so that write is the last of each
// plan, and is called the commit. A trigger or an Environment that it needs is created before, and marked as pending.
//
// The replica may die after any write. No journal is needed to finish the change, because [Cleanup] can tell from each
// part what is to become of it:
//
//	The part is                              Cleanup
//	used by a Function                       removes the pending mark, and makes that Function its owner
//	a trigger or a release of a Function     brings it in line with what the Function says ([FollowCommit])
//	a stand-in that nothing needs            deletes it, once its function may have taken its pod and its calls have ended
//	a release that is too old, without calls deletes it
//	unused, and pending                      deletes it, once its commit can no longer arrive
//	unused, and all its owners are gone      deletes it, as Kubernetes' garbage collector would
//	an Environment whose last user has gone  deletes it
//	anything else                            leaves it: it may be an operator's, or have been restored before its Function
//
// So one write commits a delete too: the parts have lost their owner, and go. What an operator made is never owned.
// It is marked as pending just before the last Function that uses it goes.
package plan
