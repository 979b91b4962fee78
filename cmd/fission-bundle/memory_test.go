package main

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/role"
)

func TestTheBallastTakesNothingFromTheMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for _, row := range []struct {
		gogc                   string
		limit, ballast, raised int64
	}{
		{"", 4 << 30, role.RouterBallast, 4<<30 + role.RouterBallast},
		{"", math.MaxInt64, role.RouterBallast, math.MaxInt64},
		{"200", 4 << 30, 0, 4 << 30},
	} {
		debug.SetMemoryLimit(row.limit)
		size := len(newRouterBallast(environment{"GOGC": row.gogc}))
		assert.EqualValues(t, row.ballast, size, row)
		assert.Equal(t, row.raised, debug.SetMemoryLimit(-1), row)
	}
}
