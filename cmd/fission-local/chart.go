package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
	"github.com/fission-mt/fission-mt/internal/image"
	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const (
	installNamespace = "fission"
	releaseName      = "fission"
	chartDir         = "charts/fission-all"
	valuesFile       = "cmd/fission-local/values.yaml"

	// registryAddress is where builders look for npm's and pip's packages, since they cannot reach the internet. Only the
	// end-to-end tests serve there.
	registryAddress = node.IP + ":18873"
)

func installChart(ctx context.Context, c checkout, images imageSet, extraArgs string) error {
	for _, args := range [][]string{
		// Helm leaves CRDs alone when it upgrades.
		{"apply", "--server-side", "--force-conflicts", "--filename=" + chartDir + "/crds"},
		// The record of an interrupted run would make Helm refuse every later one.
		{"delete", "secret", "--namespace=" + installNamespace,
			"--selector=owner=helm,name=" + releaseName + ",status in (pending-install,pending-upgrade,pending-rollback)"},
	} {
		if _, err := c.kubectl(ctx, args...); err != nil {
			return err
		}
	}
	if err := restrictInstallNamespace(ctx, c); err != nil {
		return err
	}
	if err := subprocess.Run(c.client(ctx, "helm", helmArgs(images, extraArgs)...)); err != nil {
		pods, _ := c.kubectl(ctx, "get", "pods", "--namespace="+installNamespace)
		return fmt.Errorf("%w\n%s", err, pods)
	}
	return nil
}

// restrictInstallNamespace makes the namespace before Helm does, so that no pod of ours gets in unchecked.
func restrictInstallNamespace(ctx context.Context, c checkout) error {
	apply := c.client(ctx, "kubectl", "apply", "--server-side", "--force-conflicts", "--filename=-")
	apply.Stdin = strings.NewReader(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace",
		"metadata": {"name": %q, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`, installNamespace))
	return subprocess.Run(apply)
}

func helmArgs(images imageSet, extra string) []string {
	args := []string{
		"upgrade", "--install", releaseName, chartDir, "--namespace=" + installNamespace, "--values=" + valuesFile,
		"--wait", "--timeout=3m", "--skip-crds", "--force-conflicts",
		// As strings, because a tag may be all digits.
		"--set-string=repository=" + image.Registry + ",image=" + images.bundle.Name + ",imageTag=" + images.bundle.Tag,
		"--set-string=fetcher.repository=" + image.Registry + ",fetcher.image=" + images.fetcher.Name + ",fetcher.imageTag=" + images.fetcher.Tag,
		"--set-string=database.image=" + images.database.Name + ",database.imageTag=" + images.database.Tag,
		"--set-string=buildermgr.registries.npm=http://" + registryAddress + "/npm/,buildermgr.registries.pip=http://" + registryAddress + "/pypi/simple/",
		"--set-string=console.publicURL=" + loopbackURL(routerPort),
	}
	for _, language := range []struct {
		value string
		image.Image
	}{
		{"nodejs.image", images.NodeJS.Runtime}, {"python.image", images.Python.Runtime}, {"php.image", images.PHP}, {"ruby.image", images.Ruby},
		{"nodejs.builderImage", images.NodeJS.Builder}, {"python.builderImage", images.Python.Builder},
		{"go.image", images.Go.Runtime}, {"go.builderImage", images.Go.Builder},
	} {
		args = append(args, "--set-string=console.languages."+language.value+"="+language.Reference())
	}
	return append(args, strings.Fields(extra)...)
}
