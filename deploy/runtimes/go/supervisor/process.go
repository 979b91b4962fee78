package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ticks is a time as /proc gives it: in hundredths of a second since the machine started.
type ticks int64

func ticksNow() ticks {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // Without that clock, no process counts as older than a call.
	return ticks(now.Nano() / int64(10*time.Millisecond))
}

// describeProcess returns zeros for a process that is gone.
func describeProcess(process int) (parent int, started ticks) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process)) //nolint:gosec // A number leads nowhere else.
	// These count from the end of the name, which is in parentheses and may hold anything.
	const parentField, startField = 1, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return 0, 0
	}
	parent, _ = strconv.Atoi(fields[parentField])
	start, _ := strconv.ParseInt(fields[startField], 10, 64)
	return parent, ticks(start)
}
