// Package subscription serves one tenant's KubernetesWatchTriggers and writes their conditions. The tenant has a
// watcher, which has a shared watch for each kind and a subscription for each trigger in force.
//
// The tenant's checkpoint says what each function has been sent, so a new leader sends only what has changed since.
// It is written after the calls. If a leader is killed, the next one therefore repeats its last events, and loses none.
//
// The order of locks is the checkpoint writer's, then watcher.mu, then those of package delivery and of the work queues.
package subscription
