package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the tenant's functions",
		Args:    arguments(0, 0),
		RunE:    a.connected(a.listFunctions),
	}
}

func (a *app) listFunctions(ctx context.Context, c *connection, _ []string) error {
	functions, err := c.Functions(ctx)
	if err != nil {
		return err
	}
	return showTable(a, functions, "There are no functions yet. Start one with fission-mt init.", "NAME PROJECT LANGUAGE STATE RELEASE ACCESS URL",
		func(f api.Summary) []string {
			return []string{f.Name, f.Project, cmp.Or(f.Language, f.Environment), f.State, strconv.Itoa(f.Release), f.Access, showURL(f)}
		})
}

func showURL(f api.Summary) string {
	if !api.IsCallable(f.URL) {
		return "(call it with fission-mt invoke)"
	}
	return f.URL
}
