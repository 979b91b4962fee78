// Command fission-mt deploys a folder's functions to Fission MT, calls them and reads their logs. doc/cli.md is its manual.
//
// Each command has a file here, which holds its flags and its output. The work is done by the packages in internal.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends the program at once.
	context.AfterFunc(ctx, stop)
	a := &app{term: terminal.New(os.Stdin, os.Stdout, os.Stderr), getenv: os.Getenv}
	os.Exit(a.run(ctx, os.Args[1:]))
}
