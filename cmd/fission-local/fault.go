package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
)

func newFaultCommand() *cobra.Command {
	asRoot := func(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			if err := requireRoot(); err != nil {
				return err
			}
			return run(cmd.Context(), args)
		}
	}
	fault := &cobra.Command{Use: "fault", Short: "Break a part of the cluster, to see what survives"}
	fault.AddCommand(&cobra.Command{
		Use: "kill CONTAINER_ID", Short: "End a container with SIGKILL, which Kubernetes never sends first", Args: cobra.ExactArgs(1),
		RunE: asRoot(func(ctx context.Context, args []string) error {
			return node.KillContainer(ctx, strings.TrimPrefix(args[0], "containerd://"))
		}),
	}, &cobra.Command{
		Use: "stop-api-server", Short: "Kill the API server", Args: cobra.NoArgs,
		RunE: asRoot(func(ctx context.Context, _ []string) error { return node.StopAPIServer(ctx) }),
	}, &cobra.Command{
		Use: "start-api-server", Short: "Start the API server again", Args: cobra.NoArgs,
		RunE: asRoot(func(ctx context.Context, _ []string) error { return node.StartAPIServer(ctx) }),
	}, &cobra.Command{
		Use: "stop-network-policies", Short: "Stop enforcing NetworkPolicies", Args: cobra.NoArgs,
		RunE: asRoot(func(ctx context.Context, _ []string) error { return enforceNetworkPolicies(ctx, false) }),
	}, &cobra.Command{
		Use: "start-network-policies", Short: "Enforce NetworkPolicies again", Args: cobra.NoArgs,
		RunE: asRoot(func(ctx context.Context, _ []string) error { return enforceNetworkPolicies(ctx, true) }),
	})
	return fault
}

func enforceNetworkPolicies(ctx context.Context, on bool) error {
	if err := node.Check(ctx); err != nil {
		return fmt.Errorf("%w: run `make up`", err)
	}
	return node.EnforceNetworkPolicies(ctx, on)
}
