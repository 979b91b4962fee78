package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReportHasMediansRangesAndRatios(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report(&out, []contender{upstream, "cluster"}, map[contender][]figures{
		upstream:  {{warmRate: 400, idleRequests: 0}, {warmRate: 100, idleRequests: 0}, {warmRate: 200, idleRequests: 0}},
		"cluster": {{warmRate: 400, rateAlone: 500, rateInCrowd: 450, idleRequests: 0.5}, {warmRate: 600, rateAlone: 500, rateInCrowd: 450, idleRequests: 0.5}},
	}))
	lines := strings.Split(out.String(), "\n")
	assert.Contains(t, lines, "| "+warmRate+" | 200 (100 to 400) | 500 (400 to 600), 2.50× |")
	assert.Contains(t, lines, "| "+rateInCrowd+" | not measured | 450 (450 to 450), 0.90× |")
	assert.Contains(t, lines, "| "+idleRequests+" | 0.00 (0.00 to 0.00) | 0.50 (0.50 to 0.50) |")
}
