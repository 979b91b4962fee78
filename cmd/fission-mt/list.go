package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	triggers, err := a.triggersForURLs(ctx, c, functions...)
	if err != nil {
		return err
	}
	return showTable(a, functions, "There are no functions yet. Start one with fission-mt init.", "NAME PROJECT LANGUAGE STATE RELEASE ACCESS URL",
		func(f api.Summary) []string {
			return []string{f.Name, f.Project, cmp.Or(f.Language, f.Environment), f.State, showRelease(f.Release), f.Access, showURL(f, triggers)}
		})
}

func showRelease(number int) string {
	if number == 0 {
		return "none"
	}
	return strconv.Itoa(number)
}

// triggersForURLs returns the hand-made triggers, if [showURL] needs them for one of the functions.
func (a *app) triggersForURLs(ctx context.Context, c *connection, functions ...api.Summary) ([]api.Trigger, error) {
	if a.wantsJSON() || !slices.ContainsFunc(functions, func(f api.Summary) bool { return f.Access == "public" && !api.IsCallable(f.URL) }) {
		return nil, nil
	}
	return c.HandMadeTriggers(ctx)
}

func showURL(f api.Summary, handMade []api.Trigger) string {
	if api.IsCallable(f.URL) {
		return f.URL
	}
	for _, trigger := range handMade {
		if trigger.Calls(f.Name) && trigger.PublicAt != "" {
			return fmt.Sprintf("%s (on the router, by the HTTPTrigger %s)", trigger.PublicAt, trigger.Name)
		}
	}
	return "(call it with fission-mt invoke)"
}
