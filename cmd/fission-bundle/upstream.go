package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/fission/fission/cmd/fission-bundle/mqtrigger"
	"github.com/fission/fission/pkg/canaryconfigmgr"
	"github.com/fission/fission/pkg/crd"
	"github.com/fission/fission/pkg/mcp"
	keda "github.com/fission/fission/pkg/mqtrigger"
	"golang.org/x/sync/errgroup"
)

// upstreamStart blocks until ctx ends. It may leave work of its own in the group.
type upstreamStart func(ctx context.Context, in inputs, clients *crd.ClientGenerator, group *errgroup.Group) error

// upstreamRole runs one of upstream's roles as it is. These read their own variables, and serve the static
// namespaces only.
func upstreamRole(start upstreamStart) runner {
	return func(ctx context.Context, in inputs) error {
		// Upstream would fall back to `default`.
		if len(in.settings.staticNamespaces()) == 0 {
			return fmt.Errorf("--%s serves static namespaces only, and both FISSION_DEFAULT_NAMESPACE and FISSION_RESOURCE_NAMESPACES are empty",
				in.flags.role.Flag)
		}
		kube, err := in.kube()
		if err != nil {
			return err
		}
		group, running := errgroup.WithContext(ctx)
		group.Go(func() error { return start(running, in, crd.NewClientGeneratorWithRestConfig(kube), group) })
		return group.Wait()
	}
}

func startCanary(ctx context.Context, in inputs, clients *crd.ClientGenerator, group *errgroup.Group) error {
	return canaryconfigmgr.StartCanaryServer(ctx, clients, in.log, group, false)
}

func startMessageQueue(ctx context.Context, in inputs, clients *crd.ClientGenerator, group *errgroup.Group) error {
	if err := in.requireMasterKey(); err != nil {
		return err
	}
	return mqtrigger.Start(ctx, clients, in.log, group, in.routerURL())
}

func startKEDA(ctx context.Context, in inputs, clients *crd.ClientGenerator, group *errgroup.Group) error {
	return keda.StartScalerManager(ctx, clients, in.log, group, in.routerURL())
}

func startMCP(ctx context.Context, in inputs, clients *crd.ClientGenerator, group *errgroup.Group) error {
	if err := in.requireMasterKey(); err != nil {
		return err
	}
	return mcp.Start(ctx, clients, in.log, group, int(in.flags.port), in.routerURL())
}

// requireMasterKey stops a role that would otherwise send unsigned calls, all of which the router refuses.
func (in inputs) requireMasterKey() error {
	if in.settings.MasterKey == "" {
		return errors.New("the master key (FISSION_INTERNAL_AUTH_SECRET) is empty")
	}
	return nil
}
