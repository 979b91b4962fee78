// Command fission-release packs a release's images into a folder, and pushes that to a registry. It needs no container engine.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/internal/image"
	"github.com/fission-mt/fission-mt/internal/version"
)

// project is the part of each image's name between the registry and its own, as in the chart's values.
const project = "fission-mt"

func main() {
	root := &cobra.Command{
		Use: "fission-release", Short: "Take Fission MT's images to a registry", Version: version.String(),
		SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(&cobra.Command{
		Use: "push IMAGES REGISTRY", Short: "Push a release's folder of images, with the credentials of `docker login`", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return image.Push(cmd.Context(), args[0], args[1], cmd.OutOrStdout())
		},
	}, &cobra.Command{
		Use: "pack VERSION IMAGES PROGRAMS...", Short: "Make that folder in a checkout, from a folder of programs named after each architecture",
		Args: cobra.MinimumNArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error { return pack(cmd.Context(), args[0], args[1], args[2:]) },
	})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func pack(ctx context.Context, tag, dir string, programs []string) error {
	checkout, err := os.Getwd()
	if err != nil {
		return err
	}
	sources, err := image.In(checkout)
	if err != nil {
		return err
	}
	languages, err := sources.Languages(ctx)
	if err != nil {
		return err
	}
	database, err := sources.PostgreSQL(ctx)
	if err != nil {
		return err
	}
	images := append(languages.All(), database)
	for _, folder := range programs {
		sources.Programs = folder
		sources.Architecture = filepath.Base(folder)
		// The agent's image has the name of the sidecar, which the chart's values use.
		for _, named := range [][2]string{{"fission-bundle", "fission-bundle"}, {"fetcher", "fission-agent"}} {
			built, err := sources.Program(named[0], named[1])
			if err != nil {
				return err
			}
			images = append(images, built)
		}
	}
	return image.Pack(dir, project, tag, images...)
}
