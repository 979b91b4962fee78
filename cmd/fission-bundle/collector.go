package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// collectionInterval is what the garbage collector is paced for.
	collectionInterval = time.Second
	// At rest the heap may grow by leanestPercent. Under load it may double, or grow by mostHeadroom if that is more.
	leanestPercent = 25
	mostHeadroom   = 32 << 20
)

// paceCollector sets GOGC by the load until ctx ends. No fixed value suits both a router under load, whose small
// heap would be collected many times a second, and thousands of idle tenants, whose large one would double.
func paceCollector(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var allocated uint64
	var percent int
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(samples)
		total, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		if wanted := collectorPercent(total-allocated, live); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
		allocated = total
	}, collectionInterval)
}

// collectorPercent leaves room for what one interval allocates. It moves in steps, since each change stops the world.
func collectorPercent(allocated, live uint64) int {
	if live == 0 {
		return 100
	}
	percent := uint64(leanestPercent)
	for live*percent/100 < allocated && live*2*percent/100 <= max(live, mostHeadroom) {
		percent *= 2
	}
	return int(percent)
}
