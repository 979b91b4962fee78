package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

func (a *app) deleteCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:               "delete FUNCTION",
		Short:             "Delete a function, with its schedules and releases",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeFunction(),
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			name := args[0]
			// Nobody should be asked about a name that is misspelt.
			if _, err := c.Function(ctx, name); err != nil {
				return err
			}
			if err := a.confirmDeletion(ctx, yes, name); err != nil {
				return err
			}
			if err := c.DeleteFunction(ctx, name); err != nil {
				return err
			}
			result := struct {
				deleted
				LeftTriggers []api.Trigger `json:"left_triggers,omitempty"`
			}{deleted{Name: name, Deleted: true}, a.noteLeftTriggers(ctx, c.Client, name)}
			return a.show(result, "%s: deleted", name)
		}),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}

func (a *app) confirmDeletion(ctx context.Context, yes bool, functions ...string) error {
	return a.confirm(ctx, yes, fmt.Sprintf("Delete %s, with all schedules and releases?", strings.Join(functions, ", ")))
}

// noteLeftTriggers names the hand-made triggers of functions that have been deleted. They would call the next function
// of that name, and may make it public.
func (a *app) noteLeftTriggers(ctx context.Context, client *api.Client, functions ...string) (left []api.Trigger) {
	if len(functions) == 0 {
		return nil
	}
	triggers, err := client.HandMadeTriggers(ctx)
	if err != nil {
		a.term.Notef("warning: triggers that were made by hand may be left, and cannot be listed: %v", err)
	}
	for _, function := range functions {
		for _, trigger := range triggers {
			if trigger.Calls(function) {
				left = append(left, trigger)
				a.term.Notef("The %s %s was made by hand, so it stays, and would call a new function named %s. To delete it: kubectl delete %s %[2]s",
					trigger.Kind, trigger.Name, function, strings.ToLower(trigger.Kind))
			}
		}
	}
	return left
}
