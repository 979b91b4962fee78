// Command fission-agent is the sidecar of function and builder pods. Its first argument says what it does.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/internal/netprobe"
)

// commands take the arguments that follow their name.
var commands = map[string]func(args []string) error{
	agentapi.ServeCommand: serve,
	netprobe.Command:      netprobe.Main,
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintf(os.Stderr, "usage: fission-agent %s ...\n", strings.Join(slices.Sorted(maps.Keys(commands)), "|"))
		os.Exit(2)
	}
	if err := commands[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
