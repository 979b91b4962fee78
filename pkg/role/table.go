package role

import "slices"

// The names of our own roles. Each is also the name of the role's Deployment and of its section in the chart's values,
// and is part of the names of its ServiceAccount, its Lease and its Namespace condition.
const (
	Executor    = "executor"
	Router      = "router"
	Buildermgr  = "buildermgr"
	Storagesvc  = "storagesvc"
	Recorder    = "recorder"
	Timer       = "timer"
	Kubewatcher = "kubewatcher"
	Console     = "console"
	Webhook     = "webhook"
)

// Kind says how a role relates to the tenants.
type Kind int

const (
	// Core roles follow the tenants. Each gets its rights in a tenant in a way of its own.
	Core Kind = iota
	// Trigger roles follow the tenants too, and call their functions through the router's internal listener. The
	// executor grants each of them its rights in every tenant.
	Trigger
	// Standalone roles run no namespace manager, and no tenant's readiness waits for them.
	Standalone
	// Upstream roles are stock Fission's own code, and serve only the static namespaces.
	Upstream
)

// Role is one of the jobs that a process of fission-bundle can do.
type Role struct {
	Name string
	Kind Kind
	// Flag chooses the role on the command line. A flag whose name ends in "Port" takes the port to listen on.
	Flag string
	// TraceName is the role's service name in traces.
	TraceName string
}

// All returns the one list of the roles. The flags, the runners and the grants in each tenant follow from it.
//
// To add a role, add a row here, its runner in cmd/fission-bundle/roles.go, and its Deployment and rights in the chart,
// whose own list is in templates/_roles.tpl. The tests in cmd/fission-bundle/table_test.go name what is still missing.
func All() []Role {
	return []Role{
		{Executor, Core, "executorPort", "Fission-Executor"},
		{Router, Core, "routerPort", "Fission-Router"},
		{Buildermgr, Core, "builderMgr", "Fission-BuilderMgr"},
		{Storagesvc, Core, "storageServicePort", "Fission-StorageSvc"},
		// It runs only in an install that has a database.
		{Recorder, Core, "recorder", "Fission-Recorder"},

		{Timer, Trigger, "timer", "Fission-Timer"},
		{Kubewatcher, Trigger, "kubewatcher", "Fission-KubeWatcher"},

		{Console, Standalone, "consolePort", "Fission-Console"},
		{Webhook, Standalone, "webhookPort", "Fission-Webhook"},

		{"canaryconfig", Upstream, "canaryConfig", "Fission-CanaryConfig"},
		{"mqtrigger", Upstream, "mqt", "Fission-MessageQueueTrigger"},
		{"mqtrigger-keda", Upstream, "mqt_keda", "Fission-Keda-MQTrigger"},
		{"mcp", Upstream, "mcpPort", "Fission-MCP"},
	}
}

// Names returns the names of the roles of those kinds, in the order of [All].
func Names(kinds ...Kind) []string {
	var names []string
	for _, role := range All() {
		if slices.Contains(kinds, role.Kind) {
			names = append(names, role.Name)
		}
	}
	return names
}

// RouterBallast is the size in bytes of an allocation that a router holds and never touches, so that it collects its
// garbage less often. Whoever measures a router's heap must subtract it.
const RouterBallast = 64 << 20
