package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// Config is what a new node is made from.
type Config struct {
	// Programs is the folder with etcd, CoreDNS, crun, Kubernetes and kube-network-policies.
	Programs string
	// DebianPrefix holds the unpacked packages of containerd and the CNI plugins.
	DebianPrefix string
	// SandboxImage names the image in SandboxArchive, which holds each pod's namespaces open.
	SandboxImage   string
	SandboxArchive io.Reader
}

// Start makes a new node, in place of whatever is left of an earlier one.
// If it fails, the logs stay until the next Start or Stop.
func Start(ctx context.Context, cfg Config) error {
	for _, step := range []func() error{
		func() error { return Stop(ctx) },
		func() error { return writeFiles(cfg) },
		saveSysctls,
		createCgroups,
		func() error { return createNetwork(ctx) },
		func() error { return writeCredentials(ctx) },
		func() error { return startControlPlane(ctx) },
		func() error { return startKubelet(ctx, cfg.SandboxArchive) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return os.WriteFile(startedFile, nil, 0o600)
}

func startControlPlane(ctx context.Context) error {
	if err := start(ctx, etcd(), apiServer(), containerd()); err != nil {
		return err
	}
	if err := await(ctx, "the API server", apiReady, "etcd", "kube-apiserver"); err != nil {
		return err
	}
	// This comes before the kubelet, which would remember refusing the API server for half a minute.
	if _, err := kubectl(ctx, "create", "--validate=false", "--filename="+config("objects.yaml")); err != nil {
		return err
	}
	return start(ctx, controllerManager(), scheduler(), coreDNS())
}

func startKubelet(ctx context.Context, sandbox io.Reader) error {
	err := await(ctx, "containerd", func(ctx context.Context) error { return subprocess.Run(ctr(ctx, "version")) }, "containerd")
	if err != nil {
		return err
	}
	if _, err := Import(ctx, sandbox); err != nil {
		return err
	}
	runtime, err := Daemon("containerd").Identity()
	if err != nil {
		return err
	}
	if err := start(ctx, kubelet(runtime.PID), kubeProxy()); err != nil {
		return err
	}
	return await(ctx, "the node", schedulable, daemonNames()...)
}

func schedulable(ctx context.Context) error {
	state, err := kubectl(ctx, "get", "node", nodeName, `--output=jsonpath={.status.conditions[?(@.type=="Ready")].status} {.spec.taints[*].key}`)
	if err != nil {
		return err
	}
	if state != "True" {
		return fmt.Errorf("readiness and taints are %q; see %s", state, Daemon("kubelet").Log())
	}
	_, err = kubectl(ctx, "get", "serviceaccount", "default")
	return err
}

// await waits for check, but not once a daemon that it depends on has exited.
func await(ctx context.Context, what string, check func(context.Context) error, daemons ...string) error {
	var exited error
	err := subprocess.Await(ctx, what, 3*time.Minute, func(ctx context.Context) error {
		for _, name := range daemons {
			_, exited = Daemon(name).Identity()
			if exited != nil {
				return nil
			}
		}
		return check(ctx)
	})
	return errors.Join(err, exited)
}

// Stop ends the node's processes and pods and removes its state, however much of it there is.
func Stop(ctx context.Context) error {
	for _, name := range daemonNames() {
		if id, err := Daemon(name).Identity(); err == nil {
			if err := subprocess.Kill(ctx, id); err != nil {
				return err
			}
		}
	}
	// Shims and containers have no record. They are known by where they run, and may fork until they die.
	err := subprocess.Await(ctx, "the pods to end", time.Minute, func(ctx context.Context) error {
		ids, err := subprocess.Matching(func(procDir string) bool { return isInNetwork(procDir) || isInPod(procDir) })
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			return errors.Join(subprocess.Kill(ctx, ids...), fmt.Errorf("%d processes were still running", len(ids)))
		}
		return removeCgroups()
	})
	if err != nil {
		return err
	}
	if err := removeNetwork(); err != nil {
		return err
	}
	return errors.Join(restoreSysctls(), os.RemoveAll(stateDir), os.RemoveAll(runDir))
}
