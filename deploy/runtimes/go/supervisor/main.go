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
	ctx, workerLost := context.WithCancelCause(signalled)
	defer workerLost(nil)

	functions, err := newLanguage(args, workerLost)
	if err != nil {
		return err
	}
	defer functions.stop()

	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("LISTEN_HOST"), cmp.Or(os.Getenv("PORT"), "8888")))
	if err != nil {
		return err
	}
	server := &http.Server{ //nolint:gosec // The router owns every deadline.
		Handler: &environment{language: functions, v1CodePath: cmp.Or(os.Getenv("V1_CODE_PATH"), "/userfunc/user")},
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

// language runs one language's worker.
type language interface {
	// load returns the way to call the function, or says why it cannot be loaded.
	load(ctx context.Context, codePath, entryPoint string) (http.RoundTripper, error)
	stop()
}

func newLanguage(args []string, workerLost func(error)) (language, error) {
	switch {
	case len(args) == 1 && args[0] == "go":
		return &compiled{workerLost: workerLost}, nil
	case len(args) == 2 && args[0] == "php":
		return startPHP(args[1], workerLost)
	case len(args) == 2 && args[0] == "ruby":
		return startRuby(args[1], workerLost)
	}
	return nil, fmt.Errorf("got the arguments %q; usage: supervisor go | php SCRIPTS | ruby SCRIPTS", args)
}
