package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

const warmUp = 2 * time.Second

// load is [cluster.wrk] on a quiet machine, after a warm-up.
func (c *cluster) load(ctx context.Context, path string, length time.Duration) (rate, tail float64, err error) {
	for _, length := range []time.Duration{warmUp, length} {
		if err := awaitQuiet(ctx); err != nil {
			return 0, 0, err
		}
		if rate, tail, err = c.wrk(ctx, path, length); err != nil {
			return 0, 0, err
		}
	}
	return rate, tail, nil
}

// wrk runs it with 32 connections, and returns requests a second and the p99 in milliseconds. No request may fail.
func (c *cluster) wrk(ctx context.Context, path string, length time.Duration) (rate, tail float64, err error) {
	output, err := exec.CommandContext(ctx, "wrk", "--threads=1", "--connections=32", fmt.Sprintf("--duration=%.0fs", length.Seconds()),
		"--timeout=10s", "--script=test/bench/summary.lua", c.router+path).CombinedOutput()
	if err != nil {
		return 0, 0, fmt.Errorf("wrk: %w\n%s", err, output)
	}
	_, summary, _ := strings.Cut(string(output), "summary ")
	var failed int
	if _, err := fmt.Sscan(summary, &rate, &tail, &failed); err != nil || failed > 0 {
		return 0, 0, fmt.Errorf("wrk gave no summary, or some requests failed:\n%s", output)
	}
	return rate, tail, nil
}
