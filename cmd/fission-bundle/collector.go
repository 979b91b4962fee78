package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	collectionInterval = time.Second
	// markedPerInterval is as much live heap as the collector should go through in one interval.
	markedPerInterval = 16 << 20
	// At rest the heap may grow by leanestPercent. Under load it may double, or grow by a role's headroom if that is more.
	leanestPercent = 12
	headroom       = 32 << 20
	// routerHeadroom keeps other tenants' routes from slowing a request down.
	routerHeadroom = 256 << 20
)

// keepWithinMemoryLimit has the collector work harder near the container's memory limit, unless GOMEMLIMIT says
// where. It returns that limit, or 0 outside a cgroup that has one.
func keepWithinMemoryLimit(vars environment) int64 {
	limit, err := memlimit.FromCgroup()
	if err != nil {
		return 0
	}
	if vars["GOMEMLIMIT"] == "" {
		// The rest is for the program's code, and for what the kernel holds for its sockets.
		debug.SetMemoryLimit(int64(limit) / 5 * 4)
	}
	return int64(limit)
}

// paceCollector sets GOGC by the load until ctx ends. No fixed value suits both a router under load, whose small
// heap would be collected many times a second, and thousands of idle tenants, whose large one would double.
func paceCollector(ctx context.Context, mostHeadroom uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var allocated uint64
	var percent int
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(samples)
		total, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		if wanted := collectorPercent(total-allocated, live, mostHeadroom); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
		allocated = total
	}, collectionInterval)
}

// collectorPercent leaves room for what is allocated between two collections. It moves in steps, since each change stops the world.
func collectorPercent(allocated, live, mostHeadroom uint64) int {
	if live == 0 {
		return 100
	}
	percent, wanted := uint64(leanestPercent), allocated*max(live, markedPerInterval)/markedPerInterval
	for live*percent/100 < wanted && live*2*percent/100 <= max(live, mostHeadroom) {
		percent *= 2
	}
	return int(percent)
}
