package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/fission-mt/fission-mt/internal/agent"
	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/neighbor"
	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	terminationLog = "/dev/termination-log"
	// maxTerminationBytes is where Kubernetes cuts a termination message.
	maxTerminationBytes = 4096
)

// place is where the agent finds things. The flags change it for an agent that runs outside a pod.
type place struct{ listen, neighbor, root string }

// serve runs the agent until it is told to stop. If it fails, it leaves the reason as its termination message.
func serve(args []string) error {
	shrink()
	var at place
	flags := flag.NewFlagSet(agentapi.ServeCommand, flag.ExitOnError)
	flags.StringVar(&at.listen, "listen", fmt.Sprint(":", agentapi.Port), "the agent's `address`")
	flags.StringVar(&at.neighbor, "neighbor", "", "the `address` of the runtime or the builder, if not the stock one")
	flags.StringVar(&at.root, "root", "/", "the `folder` below which the pod's fixed paths are")
	_ = flags.Parse(args) // It exits on an error.

	err := run(at, flags.Args())
	if err != nil {
		message, _ := json.Marshal(failure.Report(err, maxTerminationBytes))
		err = errors.Join(err, os.WriteFile(filepath.Join(at.root, terminationLog), message, 0o600))
	}
	return err
}

func run(at place, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	options, err := readOptions(at, args)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", at.listen)
	if err != nil {
		return err
	}
	options.Log.Info("listening", "address", listener.Addr().String())
	return agent.Run(ctx, listener, options)
}

func readOptions(at place, args []string) (agent.Options, error) {
	options := agent.Options{
		Namespace:     os.Getenv(agentapi.NamespaceVariable),
		SecretsDir:    filepath.Join(at.root, agentapi.SecretsDir),
		ConfigMapsDir: filepath.Join(at.root, agentapi.ConfigMapsDir),
		StateDir:      filepath.Join(at.root, agentapi.StateDir),
		InputsDir:     filepath.Join(at.root, agentapi.InputsDir),
		Policy:        transfer.DefaultPolicy(),
		Log:           slog.New(slog.NewJSONHandler(os.Stderr, nil)),
	}
	if len(args) != 1 {
		return options, errors.New("usage: fission-agent serve [flags] '<configuration as JSON>'")
	}
	if err := json.Unmarshal([]byte(args[0]), &options.Config); err != nil {
		return options, fmt.Errorf("the configuration is not valid: %w", err)
	}
	if options.CodeDir == "" {
		return options, errors.New("the configuration has no codeDir")
	}
	options.Neighbor.Address = cmp.Or(at.neighbor, neighbor.RuntimeAddress)
	if options.Builder {
		options.Neighbor.Address = cmp.Or(at.neighbor, neighbor.BuilderAddress)
	}

	// Anyone could derive a pod's key from an empty one.
	for _, variable := range []string{agentapi.PodUIDVariable, agentapi.NamespaceVariable, agentapi.KeyVariable} {
		if os.Getenv(variable) == "" {
			return options, fmt.Errorf("the variable %s is not set", variable)
		}
	}
	tenantKeys, err := readKeys(agentapi.KeyVariable, agentapi.OldKeyVariable)
	if err != nil {
		return options, err
	}
	for _, key := range tenantKeys {
		options.PodKeys = append(options.PodKeys, agentapi.NewPodKey(key, os.Getenv(agentapi.PodUIDVariable)))
	}
	options.CallToken = agentapi.Caller{Name: os.Getenv(agentapi.PodNameVariable), UID: os.Getenv(agentapi.PodUIDVariable)}.Token(tenantKeys[0])
	options.StorageKeys, err = readKeys(agentapi.StorageKeyVariable, agentapi.OldStorageKeyVariable)
	return options, err
}

// readKeys returns the keys in those of the variables that are set.
func readKeys(variables ...string) ([][]byte, error) {
	var keys [][]byte
	for _, variable := range variables {
		key, err := hex.DecodeString(os.Getenv(variable))
		if err != nil {
			return nil, fmt.Errorf("the variable %s does not hold a key in hex", variable)
		}
		if len(key) > 0 {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
