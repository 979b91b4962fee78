// Command fission-local runs Fission MT on a real single-node cluster, without Docker or a registry.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fission-local:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "fission-local",
		Short:             "Run Fission MT on a single-node cluster on this machine",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	options := upOptions{helmArgs: os.Getenv("HELM_ARGS"), networkPolicies: os.Getenv("NETWORK_POLICIES")}
	upCommand := &cobra.Command{
		Use: "up", Short: "Start the cluster if need be, and deploy the checkout's code", Args: cobra.NoArgs,
		RunE: exclusive(func(ctx context.Context, _ []string) error { return up(ctx, options) }),
	}
	upCommand.Flags().BoolVar(&options.noChart, "no-chart", false, "start the node and load the runtime images, but install nothing")
	execCommand := &cobra.Command{
		Use: "exec -- COMMAND [ARGUMENT...]", Short: "Run a command inside the cluster's network", Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return execInside(args) },
	}
	execCommand.Flags().SetInterspersed(false)
	root.AddCommand(upCommand, execCommand, newFaultCommand(), &cobra.Command{
		Use: "down", Short: "Stop the cluster and delete its state", Args: cobra.NoArgs,
		RunE: exclusive(func(ctx context.Context, _ []string) error { return down(ctx) }),
	}, &cobra.Command{
		Use: "demo", Short: "Run up, then take a namespace from a label to a function's answer", Args: cobra.NoArgs,
		RunE: exclusive(func(ctx context.Context, _ []string) error { return demo(ctx, options) }),
	}, &cobra.Command{
		Use: "load IMAGE.tar", Short: "Import a Docker or OCI image archive", Args: cobra.ExactArgs(1),
		RunE: exclusive(func(ctx context.Context, args []string) error { return load(ctx, args[0]) }),
	}, &cobra.Command{
		Use: forwarderName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runForwarder(cmd.Context()) },
	})
	return root
}

func requireRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("the local cluster needs root: run this again as root")
	}
	return nil
}

// exclusive runs a command that changes the cluster, one at a time on this machine.
func exclusive(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := requireRoot(); err != nil {
			return err
		}
		if node.Inside() {
			return fmt.Errorf("run %s outside `fission-local exec`", cmd.Name())
		}
		lock, err := node.Lock(cmd.Context(), os.Stdout)
		if err != nil {
			return err
		}
		return errors.Join(run(cmd.Context(), args), lock.Close())
	}
}

func down(ctx context.Context) error {
	existed := node.Exists()
	if err := node.Stop(ctx); err != nil {
		return err
	}
	if existed {
		fmt.Println("The cluster is stopped and its state is deleted.")
	} else {
		fmt.Println("No cluster is running.")
	}
	return nil
}

func load(ctx context.Context, path string) error {
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	if err := node.Check(ctx); err != nil {
		return fmt.Errorf("%w: run `make up`", err)
	}
	imported, err := node.Import(ctx, archive)
	if err != nil {
		return fmt.Errorf("%s could not be imported as a Docker or OCI image archive: %w", path, err)
	}
	if imported == "" {
		return fmt.Errorf("%s gives its image no name: save it with a tag", path)
	}
	fmt.Println(imported)
	return nil
}

// execInside replaces this process, so signals and the exit status are the command's own.
func execInside(command []string) error {
	if err := requireRoot(); err != nil {
		return err
	}
	args, err := node.Enter(command...)
	if err != nil {
		return err
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, args, os.Environ())
}
