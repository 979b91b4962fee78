package main

import (
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/fission-mt/fission-mt/pkg/role"
)

// applyMemoryLimit sets the Go runtime's memory limit to 80% of the container's, unless GOMEMLIMIT is set. The rest is
// for the program's code, and for what the kernel holds for its sockets. It returns the container's limit, or 0 outside
// a cgroup that has one.
func applyMemoryLimit(vars environment) int64 {
	limit, err := memlimit.FromCgroup()
	if err != nil {
		return 0
	}
	if vars["GOMEMLIMIT"] == "" {
		debug.SetMemoryLimit(int64(limit) / 5 * 4)
	}
	return int64(limit)
}

// newRouterBallast returns an allocation that the router must hold for as long as it runs, and never touch.
//
// Go collects when the heap has doubled. A router with few tenants has about 8 MiB of live heap, and under load it
// allocates that much many times a second. A higher GOGC would help it, but would also multiply the 300 MiB of a router
// with 10,000 tenants, and by default no container has a memory limit to stop that. The ballast counts as live heap, so
// it adds the same room for garbage to a router of any size.
//
// Pages that are never touched take no memory. The runtime counts them against its limit all the same, so that limit is
// raised by as much. An operator who sets GOGC has chosen the pace, and gets no ballast.
func newRouterBallast(vars environment) []byte {
	if vars["GOGC"] != "" {
		return nil
	}
	// A negative argument only reads the limit.
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64-role.RouterBallast {
		debug.SetMemoryLimit(limit + role.RouterBallast)
	}
	return make([]byte, role.RouterBallast)
}
