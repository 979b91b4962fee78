package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// checkout is the root of the source tree that is deployed.
type checkout string

// findCheckout returns the tree whose .local/build holds this program.
func findCheckout() (checkout, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	c := checkout(filepath.Join(self, "../../.."))
	if _, err := os.Stat(c.path("hack/install-tools.sh")); err != nil {
		return "", fmt.Errorf("%s is not in a checkout's .local/build: use `make up`", self)
	}
	return c, nil
}

func (c checkout) path(relative string) string { return filepath.Join(string(c), relative) }

// run runs a command in the checkout and shows its output.
func (c checkout) run(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = string(c), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", subprocess.Quote(cmd.Args...), err)
	}
	return nil
}

// client runs one of the programs in .local/bin against the local cluster, whatever the caller's environment points at.
func (c checkout) client(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.path(".local/bin/"+name), args...)
	cmd.Dir = string(c)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "KUBECONFIG=" + node.Kubeconfig, "FISSION_NAMESPACE=" + installNamespace}
	return cmd
}

func (c checkout) kubectl(ctx context.Context, args ...string) (string, error) {
	return subprocess.Output(c.client(ctx, "kubectl", args...))
}

func (c checkout) envFile(images imageSet) string {
	var text strings.Builder
	text.WriteString("# Written by `make up`. Load it with: . .local/env\n")
	fmt.Fprintf(&text, "export PATH=%s:\"$PATH\"\n", subprocess.Quote(c.path(".local/bin")))
	for _, variable := range [][2]string{
		{"KUBECONFIG", node.Kubeconfig},
		{"FISSION_NAMESPACE", installNamespace},
		{"ROUTER_URL", loopbackURL(routerPort)},
		{"ROUTER_INTERNAL_URL", loopbackURL(routerInternalPort)},
		{"CONSOLE_URL", loopbackURL(consolePort)},
		{"NODE_RUNTIME_IMAGE", images.NodeJS.Runtime.Reference()},
		{"NODE_BUILDER_IMAGE", images.NodeJS.Builder.Reference()},
		{"PYTHON_RUNTIME_IMAGE", images.Python.Runtime.Reference()},
		{"PYTHON_BUILDER_IMAGE", images.Python.Builder.Reference()},
		{"GO_RUNTIME_IMAGE", images.Go.Runtime.Reference()},
		{"GO_BUILDER_IMAGE", images.Go.Builder.Reference()},
		{"PHP_RUNTIME_IMAGE", images.PHP.Reference()},
		{"RUBY_RUNTIME_IMAGE", images.Ruby.Reference()},
		{"CONTAINER_RUNTIME_IMAGE", images.hello.Reference()},
		{"BUILD_REGISTRY_ADDRESS", registryAddress},
		{"BUILD_REGISTRY_PACKAGES", c.path(".local/prefix/packages")},
	} {
		fmt.Fprintf(&text, "export %s=%s\n", variable[0], subprocess.Quote(variable[1]))
	}
	return text.String()
}
