package main

import (
	"cmp"
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/internal/version"
)

type versionInfo struct {
	Version  string `json:"version"`
	Platform string `json:"platform"`
}

func currentVersion() versionInfo {
	return versionInfo{Version: cmp.Or(version.Release(), "(unreleased)"), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Show this program's version",
		Args:  arguments(0, 0),
		RunE: a.action(func(context.Context, []string) error {
			info := currentVersion()
			return a.show(info, "fission-mt %s for %s", info.Version, info.Platform)
		}),
	}
}
