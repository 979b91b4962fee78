// Command supervisor is the first process of the Go, PHP and Ruby runtimes.
// It speaks HTTP and Fission's environment protocol, and hands calls to a worker process that holds the function.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	signalled, release := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer release()
	ctx, stop := context.WithCancelCause(signalled)
	defer stop(nil)

	c := newContainer(cmp.Or(os.Getenv("CGROUP_PATH"), "/sys/fs/cgroup"), stop)
	defer c.logs.flush()
	functions, err := newLanguage(args, c)
	if err != nil {
		return err
	}
	defer functions.stop()

	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("LISTEN_HOST"), cmp.Or(os.Getenv("PORT"), "8888")))
	if err != nil {
		return err
	}
	server := &http.Server{ //nolint:gosec // The router owns every deadline.
		Handler:                      &environment{language: functions, container: c, v1CodePath: cmp.Or(os.Getenv("V1_CODE_PATH"), "/userfunc/user")},
		DisableGeneralOptionsHandler: true,
	}
	log.Printf("listening on %s", listener.Addr())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	err = server.Shutdown(context.Background())
	if signalled.Err() != nil {
		return err
	}
	return errors.Join(context.Cause(ctx), err)
}

// language runs one language's worker. An interpreter starts with the pod, so that a cold start does not wait for it.
type language interface {
	// load returns the way to call the function, or says why it cannot be loaded.
	load(ctx context.Context, request loadRequest) (http.RoundTripper, error)
	stop()
}

func newLanguage(args []string, c *container) (language, error) {
	switch {
	case len(args) == 1 && args[0] == "go":
		return newCompiled(c)
	case len(args) == 2 && args[0] == "php":
		return startPHP(args[1], c)
	case len(args) == 2 && args[0] == "ruby":
		return startRuby(args[1], c)
	}
	return nil, fmt.Errorf("got the arguments %q; usage: supervisor go | php SCRIPTS | ruby SCRIPTS", args)
}
