// Package logs keeps what function pods print. It reads each pod's log through the API server, as `kubectl logs -f`
// does, and so works with any image and needs no right on a node.
//
// A [Collector] is one tenant's. It runs a follower for each pod (follower.go), which reads lines (stream.go), learns
// their invocation and level (parse.go), asks the tenant's budget (budget.go), and says how the container ended
// (container.go). The node's log file is the only queue: a follower that must wait stops reading.
package logs
