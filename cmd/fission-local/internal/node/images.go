package node

import (
	"context"
	"io"
	"os/exec"
	"strings"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

func ctr(ctx context.Context, args ...string) *exec.Cmd {
	return Command(ctx, append([]string{"ctr", "--address=" + socket, "--namespace=k8s.io"}, args...)...)
}

// Images lists the references of the images that the node has.
func Images(ctx context.Context) ([]string, error) {
	list, err := subprocess.Output(ctr(ctx, "images", "list", "--quiet"))
	return strings.Fields(list), err
}

// Import adds the images in a Docker or OCI archive to the node, and returns containerd's account of them.
func Import(ctx context.Context, archive io.Reader) (string, error) {
	cmd := ctr(ctx, "images", "import", "-")
	cmd.Stdin = archive
	return subprocess.Output(cmd)
}
