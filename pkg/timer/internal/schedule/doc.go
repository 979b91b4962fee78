// Package schedule fires one tenant's TimeTriggers and writes their conditions. The tenant has a scheduler, which has
// a job for each trigger in force.
//
// A tick is sent at most once, even if the leader is killed. Take a tick at 03:00. Before the call, the job reserves it:
// it waits until the tenant's checkpoint says "ticks up to 03:00 may have been sent". After the call, a later write
// says "ticks up to 03:00 are done". So a new leader can sort each trigger's ticks into three ranges:
//
//	....... done ] ............ reserved ] ............ now
//	sent or skipped   may have been sent:    certainly not sent:
//	                  reported, not sent     the latest is sent late
//
// A reservation is taken back when a call is certain not to have reached the function, so a tick that waits for the
// router is sent by the next leader. Each write of the checkpoint is conditional on the last reading. All this therefore
// holds even while two replicas both believe that they lead, and whatever their clocks say.
//
// The order of locks is the checkpoint writer's, then scheduler.mu, which also guards the jobs, then those of package
// delivery and of the work queues.
package schedule
