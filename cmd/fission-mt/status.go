package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "status [FUNCTION]",
		Short:             "Show a function's state and settings",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeFunction(),
		RunE:              a.onFunction(a.status),
	}
}

func (a *app) status(ctx context.Context, c *connection, name string) error {
	f, err := c.Function(ctx, name)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.term.JSON(f)
	}
	triggers, err := a.triggersForURLs(ctx, c, f.Summary)
	if err != nil {
		return err
	}
	rows := [][]string{
		{"Name:", f.Name},
		{"Project:", f.Project},
		{"State:", f.State},
		{"Release:", showRelease(f.Release)},
		{"URL:", showURL(f.Summary, triggers)},
		{"Access:", f.Access},
		{"Route:", f.Route},
		{"Methods:", strings.Join(f.Methods, ", ")},
		{"Language:", cmp.Or(f.Language, f.Environment)},
		{"Entry point:", f.Entrypoint},
		{"Memory:", f.Memory},
		{"Timeout:", fmt.Sprintf("%d s", f.Timeout)},
		{"Secrets:", strings.Join(f.Secrets, ", ")},
	}
	if f.CORS != nil {
		rows = append(rows, []string{"CORS origins:", strings.Join(f.CORS.Origins, ", ")})
	}
	for _, variable := range slices.Sorted(maps.Keys(f.Env)) {
		rows = append(rows, []string{"Variable:", variable + "=" + f.Env[variable]})
	}
	a.term.Table(rows)
	if f.Error != "" {
		a.term.Printf("\nIt cannot run: %s", f.Error)
	}
	return nil
}
