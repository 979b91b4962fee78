// Command fission-bundle runs one role of Fission MT's control plane, chosen by a flag.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/caarlos0/env/v11"
	"github.com/fission/fission/pkg/utils/otel"
	"golang.org/x/sync/errgroup"

	"github.com/fission-mt/fission-mt/internal/version"
	"github.com/fission-mt/fission-mt/pkg/role"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := run(ctx, os.Args[1:], env.ToMap(os.Environ())); err != nil {
		fmt.Fprintln(os.Stderr, "fission-bundle:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, vars environment) error {
	flags, err := parseFlags(args, os.Stdout)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return nil
	case err != nil:
		return err
	case flags.version:
		fmt.Println(version.String())
		return nil
	}
	in := inputs{flags: flags, vars: vars}
	in.settings, err = readSettings(vars)
	if err != nil {
		return err
	}
	in.log = installLogger(in.settings.Debug).WithName(flags.role.Name)
	in.memoryLimit = applyMemoryLimit(vars)
	if flags.role.Name == role.Router {
		defer runtime.KeepAlive(newRouterBallast(vars))
	}

	if in.settings.TraceEndpoint != "" {
		flush, err := otel.InitProvider(ctx, in.log, flags.role.TraceName)
		if err != nil {
			return fmt.Errorf("setting up tracing to OTEL_EXPORTER_OTLP_ENDPOINT: %w", err)
		}
		defer flush(ctx)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runners[flags.role.Name](ctx, in) })
	if in.settings.Profile {
		group.Go(func() error { return serveProfiles(ctx) })
	}
	return group.Wait()
}
