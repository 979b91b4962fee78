package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// awaitFission covers the gap between ready pods, which Helm waits for, and kube-proxy's rules for their Services.
func awaitFission(ctx context.Context, c checkout, images imageSet) error {
	environment := fmt.Sprintf(`{"apiVersion": "fission.io/v1", "kind": "Environment", "metadata": {"generateName": "probe-", "namespace": "default"},
		"spec": {"version": 3, "runtime": {"image": %q}}}`, images.NodeJS.Runtime.Reference())
	err := subprocess.Await(ctx, "the webhook", time.Minute, func(ctx context.Context) error {
		create := c.client(ctx, "kubectl", "create", "--dry-run=server", "--filename=-")
		create.Stdin = strings.NewReader(environment)
		return subprocess.Run(create)
	})
	if err != nil {
		return err
	}
	await := func(what, url string) error {
		return subprocess.Await(ctx, what, time.Minute, func(ctx context.Context) error { _, _, err := get(ctx, url); return err })
	}
	if err := await("the router", loopbackURL(routerPort)+"/router-healthz"); err != nil {
		return err
	}
	// HELM_ARGS may have turned the console off.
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
