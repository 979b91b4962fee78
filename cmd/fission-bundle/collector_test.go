package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCollectorGetsRoomForTheLoadAndNoMore(t *testing.T) {
	const mib = 1 << 20
	for name, row := range map[string]struct {
		allocated, live, headroom uint64
		want                      int
	}{
		"before the first collection": {mib, 0, headroom, 100},
		"many idle tenants":           {mib, 200 * mib, routerHeadroom, 12},
		"many busy tenants":           {900 * mib, 200 * mib, headroom, 96},
		"a little load":               {4 * mib, 8 * mib, routerHeadroom, 96},
		"a small role under load":     {900 * mib, 8 * mib, headroom, 384},
		"a small router under load":   {60 * mib, 8 * mib, routerHeadroom, 768},
		"a large router under load":   {60 * mib, 60 * mib, routerHeadroom, 384},
	} {
		assert.Equal(t, row.want, collectorPercent(row.allocated, row.live, row.headroom), name)
	}
}
