package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

// completionTimeout keeps a console that is away from freezing the shell.
const completionTimeout = 3 * time.Second

// completeFlag offers fixed values.
func completeFlag(command *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// completeFirst offers, for the first argument, the names of what the console lists.
func completeFirst[T any](a *app, list func(*api.Client, context.Context) ([]T, error), name func(T) string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		// A shell has no place for an error, so that offers nothing.
		if c, err := a.chooseConnection(ctx); err == nil && len(args) == 0 {
			items, _ := list(c.Client, ctx)
			for _, item := range items {
				names = append(names, name(item))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFunction offers the deployed functions.
func (a *app) completeFunction() cobra.CompletionFunc {
	return completeFirst(a, (*api.Client).Functions, func(f api.Summary) string { return f.Name })
}

// completeProjectFunctions offers those of the project file that have not been named yet.
func (a *app) completeProjectFunctions(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if p, err := project.Find(a.folder); err == nil {
		names = slices.DeleteFunc(p.Names(), func(name string) bool { return slices.Contains(args, name) })
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
