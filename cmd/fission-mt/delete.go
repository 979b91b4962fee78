package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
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
			return a.show(deleted{Name: name, Deleted: true}, "%s: deleted", name)
		}),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}

func (a *app) confirmDeletion(ctx context.Context, yes bool, functions ...string) error {
	return a.confirm(ctx, yes, fmt.Sprintf("Delete %s, with all schedules and releases?", strings.Join(functions, ", ")))
}
