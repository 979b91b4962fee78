package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCollectorGetsRoomForTheLoadAndNoMore(t *testing.T) {
	const mib = 1 << 20
	for name, row := range map[string]struct {
		allocated, live uint64
		want            int
	}{
		"before the first collection": {mib, 0, 100},
		"many idle tenants":           {mib, 200 * mib, 25},
		"many busy tenants":           {900 * mib, 200 * mib, 100},
		"a little load":               {4 * mib, 8 * mib, 50},
		"a small router under load":   {900 * mib, 8 * mib, 400},
	} {
		assert.Equal(t, row.want, collectorPercent(row.allocated, row.live), name)
	}
}
