// Command conformance runs upstream's compiled integration suite and holds the results to exceptions.yaml.
// run.sh starts it inside the local cluster's network.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

func main() {
	var s suite
	flag.StringVar(&s.dir, "dir", "", "the folder that holds the compiled suite and takes the logs")
	flag.StringVar(&s.pattern, "run", "", "run only the tests that match, as with go test")
	flag.IntVar(&s.parallel, "parallel", 5, "how many tests run at once")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s suite) (err error) {
	listed, err := parseExceptions(exceptionsFile)
	if err != nil {
		return err
	}
	for _, start := range []fixture{forwardRouter, s.serveRegistry, adaptPods} {
		stop, startErr := start(ctx)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	got, err := s.run(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\nTests:    %s\nSubtests: %s\nLogs:     %s\n", got.count(false), got.count(true), s.dir)
	if problems := compare(got, listed, s.pattern == ""); len(problems) > 0 {
		return fmt.Errorf("the results differ from test/conformance/exceptions.yaml:\n  %s", strings.Join(problems, "\n  "))
	}
	fmt.Println("Every test that did not pass is listed with its reason.")
	return nil
}
