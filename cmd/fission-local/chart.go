package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
	"github.com/fission-mt/fission-mt/internal/image"
	"github.com/fission-mt/fission-mt/internal/process"
)

const (
	installNamespace = "fission"
	releaseName      = "fission"
	chartDir         = "charts/fission-all"
	valuesFile       = "cmd/fission-local/values.yaml"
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
	if err := node.ReleaseVolume(ctx); err != nil {
		return err
	}
	if err := process.Run(c.client(ctx, "helm", helmArgs(images, extraArgs)...)); err != nil {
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
	return process.Run(apply)
}

func helmArgs(images imageSet, extra string) []string {
	args := []string{
		"upgrade", "--install", releaseName, chartDir, "--namespace=" + installNamespace, "--values=" + valuesFile,
		"--wait", "--timeout=3m", "--skip-crds", "--force-conflicts",
		// As strings, because a tag may be all digits.
		"--set-string=repository=" + image.Registry + ",image=" + images.bundle.Name + ",imageTag=" + images.bundle.Tag,
		"--set-string=fetcher.repository=" + image.Registry + ",fetcher.image=" + images.fetcher.Name + ",fetcher.imageTag=" + images.fetcher.Tag,
	}
	for _, language := range []struct {
		value string
		image.Image
	}{
		{"nodejs.image", images.NodeJS.Runtime}, {"python.image", images.Python.Runtime}, {"php.image", images.PHP}, {"ruby.image", images.Ruby},
		{"go.image", images.Go.Runtime}, {"go.builderImage", images.Go.Builder},
	} {
		args = append(args, "--set-string=console.languages."+language.value+"="+language.Reference())
	}
	return append(args, strings.Fields(extra)...)
}

// awaitFission covers the gap between ready pods, which Helm waits for, and kube-proxy's rules for their Services.
func awaitFission(ctx context.Context, c checkout, images imageSet) error {
	environment := fmt.Sprintf(`{"apiVersion": "fission.io/v1", "kind": "Environment", "metadata": {"generateName": "probe-", "namespace": "default"},
		"spec": {"version": 3, "runtime": {"image": %q}}}`, images.NodeJS.Runtime.Reference())
	err := process.Await(ctx, "the webhook", time.Minute, func(ctx context.Context) error {
		create := c.client(ctx, "kubectl", "create", "--dry-run=server", "--filename=-")
		create.Stdin = strings.NewReader(environment)
		return process.Run(create)
	})
	if err != nil {
		return err
	}
	await := func(what, url string) error {
		return process.Await(ctx, what, time.Minute, func(ctx context.Context) error { _, _, err := get(ctx, url); return err })
	}
	if err := await("the router", loopbackURL(routerPort)+"/router-healthz"); err != nil {
		return err
	}
	// Extra arguments of Helm's may have turned it off.
	if found, err := c.kubectl(ctx, "get", "service/console", "--namespace="+installNamespace, "--ignore-not-found"); err != nil || found == "" {
		return err
	}
	return await("the console", loopbackURL(consolePort)+"/console/api/openapi.json")
}

// get returns the status and body of a GET. Any status but 200 is an error too.
func get(ctx context.Context, url string) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	body := strings.TrimSpace(string(content))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", request.URL, response.Status, body)
	}
	return response.StatusCode, body, err
}
