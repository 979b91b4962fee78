// Package agent is the sidecar of function and builder pods. It serves the protocol of [agentapi].
//
// This package has the flow of each call, and the packages below it do the steps. None imports anything of Kubernetes,
// and none keeps memory between calls: there is an agent in every pod, and most are idle.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/neighbor"
	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Options are all that an agent knows of its pod.
type Options struct {
	agentapi.Config
	Namespace string
	// PodKeys open calls, and StorageKeys sign requests to the storage service. The current key comes first.
	PodKeys     []agentapi.PodKey
	StorageKeys [][]byte
	// CallToken lets the pod's function call its tenant's others.
	CallToken string
	// The folders that [agentapi] describes.
	SecretsDir, ConfigMapsDir, StateDir, InputsDir string

	Neighbor neighbor.Client
	Policy   transfer.Policy
	Log      *slog.Logger
}

type agent struct {
	Options
	code      *codeVolume
	state     state
	transfers *transfer.Client
	memory    *memoryTrimmer

	// met is closed once the neighbor has answered and is accepted. The runtime's description does not change after that.
	met     chan struct{}
	runtime runtimeDescription
	ready   atomic.Bool

	// writingFiles keeps two loads in a shared pod from mixing their versions of an object.
	writingFiles sync.Mutex
}

// Run serves on the listener until ctx ends, and then returns nil. It returns an error if the pod cannot become ready.
func Run(ctx context.Context, listener net.Listener, options Options) error {
	defer listener.Close()
	code, err := openCodeVolume(options.CodeDir)
	if err != nil {
		return err
	}
	defer code.root.Close()
	a := &agent{
		Options: options, code: code, state: state{options.StateDir}, memory: &memoryTrimmer{}, met: make(chan struct{}),
		transfers: &transfer.Client{Namespace: options.Namespace, Keys: options.StorageKeys, Policy: options.Policy, MaxBytes: options.MaxBytes},
	}
	if err := a.state.prepare(); err != nil {
		return err
	}

	running, stop := context.WithCancelCause(ctx)
	var group sync.WaitGroup
	group.Go(func() { stop(a.serve(running, listener)) })
	if err := a.start(running); err != nil {
		stop(err)
	}
	group.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// start makes the pod ready.
func (a *agent) start(ctx context.Context) error {
	defer a.memory.hold()()
	meet := a.meetRuntime
	if a.Builder {
		meet = a.meetBuilder
	}
	if err := meet(ctx); err != nil {
		return err
	}
	close(a.met)

	if a.Specialize != nil && !a.state.isLoaded() {
		request, err := a.withMountedData(*a.Specialize)
		if err != nil {
			return err
		}
		if err := a.specialize(ctx, request); err != nil {
			return err
		}
	}
	a.ready.Store(true)
	a.Log.Info("ready", "features", a.runtime.Features)
	return nil
}

// meetRuntime asks the runtime what it can do, unless an earlier run of the agent has. A stock runtime that holds a
// function would take the question for a call.
func (a *agent) meetRuntime(ctx context.Context) error {
	var err error
	a.runtime, err = a.state.readRuntime()
	if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	features, err := a.Neighbor.Features(ctx)
	if err != nil {
		return err
	}
	a.runtime = runtimeDescription{Features: features}
	switch {
	case slices.Contains(features, agentapi.CredentialFeature):
		a.runtime.Credential = newCredential()
	case a.RequireAuthentication:
		return unauthenticated("runtime")
	}
	return a.state.writeRuntime(a.runtime)
}

func (a *agent) meetBuilder(ctx context.Context) error {
	if !a.RequireAuthentication {
		return a.Neighbor.Wait(ctx)
	}
	refuses, err := a.Neighbor.RefusesStrangers(ctx)
	if err == nil && !refuses {
		return unauthenticated("builder")
	}
	return err
}

func unauthenticated(neighbor string) error {
	return failure.New(agentapi.Unauthenticated,
		"the %s's image does not authenticate its callers, and this cluster enforces no NetworkPolicy that would keep other tenants from it", neighbor)
}

func (a *agent) awaitNeighbor(ctx context.Context) error {
	select {
	case <-a.met:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("the container beside the agent has not answered yet: %w", ctx.Err())
	}
}

// describe takes no lock, since a router waits for it on a cold start.
func (a *agent) describe(context.Context, struct{}) (any, error) {
	return agentapi.Description{Credential: a.runtime.Credential}, nil
}
