package main

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// shrunkVariable marks the process that shrink has started.
const shrunkVariable = "FISSION_AGENT_SHRUNK"

// shrink replaces the process with one that takes less memory, which costs a few milliseconds once.
//
// Before main runs, Go has spent about 30 KiB for each core of the node, and where transparent huge pages are always on,
// the first byte of heap has taken 2 MiB. Neither can be given back. So the program starts again, with two cores and
// small pages. If it cannot, it goes on as it is.
func shrink() {
	program, err := os.Executable()
	if err != nil || os.Getenv(shrunkVariable) != "" {
		return
	}
	// The setting outlasts the exec. A sandbox such as gVisor may not know it.
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0)
	// Go keeps some bookkeeping for the largest heap that it ever had, so garbage is collected early too.
	for name, value := range map[string]string{"GOMAXPROCS": "2", "GOGC": "40", shrunkVariable: "true"} {
		if os.Setenv(name, value) != nil {
			return
		}
	}
	_ = syscall.Exec(program, os.Args, os.Environ()) //nolint:gosec // It is this program.
}
