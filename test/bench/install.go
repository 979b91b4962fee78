package main

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// contender is upstream, or one of our watch scopes.
type contender string

const (
	upstream contender = "upstream"

	upstreamModule = "github.com/fission/fission"
	// upstreamPrograms holds those that `make bench` built from the module.
	upstreamPrograms = ".local/bench/"
)

func (c contender) label() string {
	if c == upstream {
		return "fission.io/enabled"
	}
	return "fission.io/managed"
}

func run(ctx context.Context, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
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
		err = run(ctx, "env", "HELM_ARGS=--set=console.demo=false,tenancy.watchScope="+string(c), "fission-local", "up")
	}
	if err != nil {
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
	return errors.Join(
		loadImage(ctx, "fission-bundle"),
		loadImage(ctx, "fetcher"),
		run(ctx, "sh", withCluster("kubectl", "apply", "--server-side", "--filename=charts/fission-all/crds")...),
		run(ctx, "sh", withCluster("helm", "install", "fission", dir+"/charts/fission-all", "--namespace=fission", "--create-namespace",
			"--wait", "--values=test/bench/upstream.yaml")...),
	)
}

// loadImage wraps one of upstream's programs as its own images do: at the root, with nothing but /tmp beside it.
func loadImage(ctx context.Context, program string) error {
	content, err := os.ReadFile(upstreamPrograms + program)
	if err != nil {
		return err
	}
	var files bytes.Buffer
	writer := tar.NewWriter(&files)
	err = errors.Join(
		writer.WriteHeader(&tar.Header{Name: "tmp", Typeflag: tar.TypeDir, Mode: 0o1777}),
		writer.WriteHeader(&tar.Header{Name: program, Mode: 0o755, Size: int64(len(content))}),
	)
	if _, writeErr := writer.Write(content); errors.Join(err, writeErr, writer.Close()) != nil {
		return fmt.Errorf("packing %s: %w", program, errors.Join(err, writeErr))
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
	if err != nil {
		return err
	}
	image, err := mutate.AppendLayers(empty.Image, layer)
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	config.OS, config.Architecture, config.Config.User, config.Config.Entrypoint = "linux", runtime.GOARCH, "10001:10001", []string{"/" + program}
	if image, err = mutate.ConfigFile(image, config); err != nil {
		return err
	}
	archive := upstreamPrograms + program + ".tar"
	tag, err := name.NewTag("fission.local/upstream-" + program + ":bench")
	if err == nil {
		err = tarball.WriteToFile(archive, tag, image)
	}
	if err != nil {
		return err
	}
	return run(ctx, "fission-local", "load", archive)
}
