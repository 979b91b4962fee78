// Package executor provisions tenants and runs their functions' pods: pools that poolmgr functions draw from, and the
// Deployments of newdeploy and container functions. Only its leader works. All lasting state is in the labels and
// annotations of the cluster's objects, so a new leader carries on from there.
//
// # Layout
//
// Two things happen in each tenant, and they meet only in its podstate.Store:
//
//	router → api → coldstart ⇄ podstate → snapshot → reaper, pool, deployment → actions → apply
//	                   ↓          ↑                                                         ↓
//	              API server → informers                                              API server
//
// A cold start is driven by a router's request. To follow one, read internal/api and then internal/coldstart/coldstart.go.
// A reconcile is driven by a change of an object, or by time. To follow one, read internal/tenant/reconcile.go.
//
// These packages under internal have state or make requests:
//
//	api         serves routers and the console, and redirects them to the leader
//	tenant      wires the rest together for each tenant: informers, work queues, the subscriber
//	podstate    is the only state that the others share: pods by owner and phase, and facts about their owners
//	coldstart   holds the waiting requests and their limits, and claims and specializes pods
//	apply       carries out actions, and writes status
//	metrics     counts cold starts and run times
//	provision   gives a tenant its accounts, keys, grants and policies, and removes them
//	enforcement finds out, with pods of its own, whether the cluster enforces NetworkPolicies
//
// These are pure. They read no clock, and their tests need no cluster:
//
//	revision    says what a function's next pod would run, or why none can start
//	reaper      plans what becomes of the pods that exist: which are published to the routers, and which end
//	pool        plans an Environment's pool
//	deployment  plans a function's Deployment, Service and autoscaler
//	action      is what a plan is made of
//	problem     says why there is no pod, to conditions and to callers
//	objects     builds pods and Deployments from Functions and Environments
//	timing      has the delays and timeouts
//
// # Order of locks
//
// Each lock is private to its package. A goroutine that holds one takes only locks further down this list, and holds
// none but the first across a request.
//
//  1. The lock of an informer that starts on first need, in package tenant. It is held during that informer's first list.
//  2. The lock of a coldstart.Starter, under which one waiting request at a time decides what to start.
//  3. The lock of a podstate.Store.
//  4. Those that call nothing of the executor's: coldstart.Limiter, coldstart.Wakeups, podstate.RouterReports,
//     metrics.Tenant, apply.StatusWriter, the informers' caches and the work queues.
package executor
