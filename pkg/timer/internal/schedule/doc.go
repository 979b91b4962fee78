// Package schedule fires one tenant's TimeTriggers and keeps their conditions.
//
// A tick is sent at most once, by writing ahead: the tenant's checkpoint must claim the tick before the call is made,
// and later says that it is done. A new leader reads, for each trigger:
//
//	... done ] ........... claimed ] ........... now
//	settled    may have been sent:   certainly not sent:
//	           reported, not sent    the latest is sent late
//
// A claim is taken back when a call is certain not to have reached the function, so a tick that waits for the
// router also outlasts its leader. Writes of the checkpoint are conditional, so this holds even while two replicas
// both believe that they lead, and whatever their clocks say.
//
// The timetable's lock guards its jobs, and is taken before the lock of their outboxes.
package schedule
