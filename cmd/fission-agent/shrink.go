package main

import (
	"os"
	"slices"
	"strings"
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
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GOMAXPROCS=") || strings.HasPrefix(variable, shrunkVariable+"=")
	})
	_ = syscall.Exec(program, os.Args, append(variables, "GOMAXPROCS=2", shrunkVariable+"=true")) //nolint:gosec // It is this program.
}
