// Package agentapi is the protocol of the agent, which is the sidecar in each function and builder pod: what the control
// plane asks of it, how those calls are sealed, and how a router and a runtime prove themselves to each other.
//
// The agent imports this package, and so it must import nothing of Kubernetes.
//
// Roles and agents of different releases meet during an upgrade, so fields may be added, but none may change its meaning.
package agentapi
