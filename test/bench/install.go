package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/fission-mt/fission-mt/internal/image"
	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// contender is upstream, or one of our watch scopes.
type contender string

const (
	upstream contender = "upstream"

	upstreamModule = "github.com/fission/fission"
)

// programs wraps what `make bench` built as our own images are wrapped.
var programs = image.Sources{Programs: ".local/bench/"}

func (c contender) label() string {
	if c == upstream {
		return "fission.io/enabled"
	}
	return "fission.io/managed"
}

func run(ctx context.Context, program string, args ...string) error {
	return subprocess.Run(exec.CommandContext(ctx, program, args...))
}

// withCluster is a command line that has the variables of .local/env.
func withCluster(args ...string) []string {
	return append([]string{"-c", `. .local/env && exec "$@"`, "sh"}, args...)
}

func (c contender) installAndMeasure(ctx context.Context, found any) (err error) {
	if err := run(ctx, "fission-local", "down"); err != nil {
		return err
	}
	if c == upstream {
		err = installUpstream(ctx)
	} else {
		// Upstream has no console, and ours would count towards the memory.
		err = run(ctx, "env", "HELM_ARGS=--set=console.demo=false,console.kubernetes.enabled=false,tenancy.watchScope="+string(c), "fission-local", "up")
	}
	if err != nil {
		return err
	}
	if err := loadEmptyRuntime(ctx); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "sh", withCluster(append([]string{"fission-local", "exec", "--", os.Args[0], "-measure=" + string(c)}, os.Args[1:]...)...)...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return err
	}
	return json.Unmarshal(output, found)
}

func installUpstream(ctx context.Context) error {
	module, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", upstreamModule).Output()
	if err != nil {
		return fmt.Errorf("finding %s: %w", upstreamModule, err)
	}
	dir := strings.TrimSpace(string(module))
	if err := run(ctx, "fission-local", "up", "--no-chart"); err != nil {
		return err
	}
	bundle, bundleErr := programs.Program("upstream-fission-bundle", "fission-bundle")
	fetcher, fetcherErr := programs.Program("upstream-fetcher", "fetcher")
	if err := errors.Join(bundleErr, fetcherErr); err != nil {
		return err
	}
	return errors.Join(loadImage(ctx, bundle), loadImage(ctx, fetcher),
		run(ctx, "sh", withCluster("kubectl", "apply", "--server-side", "--filename=charts/fission-all/crds")...),
		run(ctx, "sh", withCluster("helm", "install", "fission", dir+"/charts/fission-all", "--namespace=fission", "--create-namespace",
			"--wait", "--values=test/bench/upstream.yaml", "--set-string=imageTag="+bundle.Tag+",fetcher.imageTag="+fetcher.Tag)...),
	)
}

func emptyRuntimeImage() (image.Image, error) {
	return programs.Program("empty-runtime", "emptyruntime")
}

func loadEmptyRuntime(ctx context.Context) error {
	built, err := emptyRuntimeImage()
	if err != nil {
		return err
	}
	return loadImage(ctx, built)
}

// loadImage gives an image to the node. That works only outside the cluster's network.
func loadImage(ctx context.Context, built image.Image) error {
	load := exec.CommandContext(ctx, "fission-local", "load", "/dev/stdin")
	archive := image.Archive(built)
	load.Stdin = archive
	return errors.Join(subprocess.Run(load), archive.Close())
}
