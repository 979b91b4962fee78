package main

import (
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// killedStatus is what the kubelet reports for a process that got SIGKILL.
const killedStatus = 137

// container is what a worker shares with the supervisor: the log, the memory limit and the end of its life.
type container struct {
	logs *logs
	// stop lets the calls in progress finish, and then ends the container with the error.
	stop func(error)

	cgroup       string
	killsAtStart int
}

func newContainer(cgroup string, stop func(error)) *container {
	return &container{logs: newLogs(), stop: stop, cgroup: cgroup, killsAtStart: memoryKills(cgroup)}
}

// stopWith waits for the worker, without which the container is of no use.
func (c *container) stopWith(w *worker) {
	ended := w.wait()
	if w.wasKilled() {
		c.exitIfOutOfMemory(c.killsAtStart)
	}
	c.stop(ended)
}

// exitIfOutOfMemory is for when a worker was killed, or has broken off a call. Under cgroup v1 the kernel kills only the largest
// process, and so the kubelet would see nothing, and the router a plain 500. If we end unheard, both can name the cause.
//
// The count includes the function's children, whose kills it may outlive. So only those after killsBefore are a cause.
func (c *container) exitIfOutOfMemory(killsBefore int) {
	if memoryKills(c.cgroup) > killsBefore {
		c.logs.flush()
		log.Print("the function was killed: it reached the container's memory limit")
		os.Exit(killedStatus)
	}
}

// memoryKills is how many of the cgroup's processes the kernel has killed for memory. It counts before it kills.
func memoryKills(cgroup string) int {
	const v2, v1 = "memory.events", "memory/memory.oom_control"
	for _, name := range []string{v2, v1} {
		text, _ := os.ReadFile(filepath.Join(cgroup, name)) //nolint:gosec // The container names the folder. At most one file exists.
		for line := range strings.Lines(string(text)) {
			if count, found := strings.CutPrefix(line, "oom_kill "); found {
				kills, _ := strconv.Atoi(strings.TrimSpace(count))
				return kills
			}
		}
	}
	return 0
}
