package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-local/internal/node"
	"github.com/fission-mt/fission-mt/internal/image"
)

type upOptions struct {
	noChart  bool
	helmArgs string
	// networkPolicies is on, off, or empty for on.
	networkPolicies string
}

func up(ctx context.Context, options upOptions) error {
	c, err := findCheckout()
	if err != nil {
		return err
	}
	if _, err := deploy(ctx, c, options); err != nil {
		return err
	}
	fmt.Println("To use it: . .local/env")
	return nil
}

func deploy(ctx context.Context, c checkout, options upOptions) (imageSet, error) {
	if !slices.Contains([]string{"", "on", "off"}, options.networkPolicies) {
		return imageSet{}, fmt.Errorf("NETWORK_POLICIES is %q, which is neither on nor off", options.networkPolicies)
	}
	enforce := options.networkPolicies != "off"
	var images imageSet
	type step struct {
		title string
		run   func() error
	}
	build := []string{"--silent", "--no-print-directory", "build", "crds"}
	if options.noChart {
		build = append(build, "BUNDLE=")
	}
	steps := []step{
		{"Checking the tools", func() error { return c.run(ctx, c.path("hack/install-tools.sh"), "node", "runtimes") }},
		{"Compiling (minutes, the first time)", func() error { return c.run(ctx, "make", build...) }},
		{"Building the images", func() (err error) { images, err = buildImages(ctx, c, !options.noChart); return err }},
		{"Bringing up the node", func() error { return ensureNode(ctx, c, images.pause) }},
		{"Turning NetworkPolicies " + cmp.Or(options.networkPolicies, "on"), func() error { return node.EnforceNetworkPolicies(ctx, enforce) }},
		{"Loading new images", func() error { return images.load(ctx) }},
		{"Writing .local/env", func() error { return os.WriteFile(c.path(".local/env"), []byte(c.envFile(images)), 0o600) }},
	}
	if !options.noChart {
		steps = append(steps,
			step{"Installing the chart", func() error { return installChart(ctx, c, images, options.helmArgs) }},
			step{"Waiting for the webhook, the router and the console", func() error { return awaitFission(ctx, c, images) }})
	}
	began := time.Now()
	for _, s := range steps {
		fmt.Printf("[%3.0f s] %s\n", time.Since(began).Seconds(), s.title)
		if err := s.run(); err != nil {
			return imageSet{}, err
		}
	}
	fmt.Printf("[%3.0f s] The cluster is up\n", time.Since(began).Seconds())
	return images, nil
}

func ensureNode(ctx context.Context, c checkout, sandbox image.Image) error {
	if err := node.Check(ctx); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if node.Exists() {
			fmt.Printf("    Replacing the cluster, because %v\n", err)
		}
		archive := image.Archive(sandbox)
		defer func() { _ = archive.Close() }()
		err := node.Start(ctx, node.Config{
			Programs:       c.path(".local/bin"),
			DebianPrefix:   c.path(".local/prefix/debian"),
			SandboxImage:   sandbox.Reference(),
			SandboxArchive: archive,
		})
		if err != nil {
			return err
		}
	}
	if err := node.EnsureVolumes(ctx, installNamespace, image.User); err != nil {
		return err
	}
	return ensureForwarder(ctx)
}
