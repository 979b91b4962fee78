package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/deploy"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

func (a *app) deployCommand() *cobra.Command {
	var options deploy.Options
	var yes bool
	command := &cobra.Command{
		Use:   "deploy [FUNCTION...]",
		Short: "Make your functions what fission.yaml says",
		Long: `Deploy the project's functions, or those that you name, with their routes, variables and schedules.

What is as the file says already is left alone. New code takes calls only once it has been built and loaded;
if that fails, the old code serves on. A function that is no longer in the file stays, unless you add --prune.`,
		Example: `  fission-mt deploy
  fission-mt deploy --dry-run -v    # what would change, and which files would be uploaded
  fission-mt deploy -C services/shop orders`,
		ValidArgsFunction: a.completeProjectFunctions,
		RunE:              a.action(func(ctx context.Context, args []string) error { return a.deploy(ctx, args, options, yes) }),
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVarP(&options.ListFiles, "verbose", "v", false, "list each function's files, and what is left out by which rule")
	flags.BoolVar(&options.Prune, "prune", false, "delete the project's functions that the file no longer has")
	flags.BoolVar(&options.Force, "force", false, "take over functions that belong to another project, or were made by hand")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask before pruning")
	return command
}

func (a *app) deploy(ctx context.Context, names []string, options deploy.Options, yes bool) error {
	if options.Prune && len(names) > 0 {
		return failure.New(failure.Invalid, "--prune is for the whole project, so name no function; fission-mt delete deletes one")
	}
	p, err := project.Find(a.folder)
	if err != nil {
		return err
	}
	functions, err := p.Select(names)
	if err != nil {
		return err
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	me, err := c.Me(ctx)
	if err != nil {
		return err
	}
	a.term.Notef("Project %s, in the tenant %s at %s", p.Name, me.Namespace, c.server())

	deployer := &deploy.Deployer{Options: options, Client: c.Client, Terminal: a.term, Project: p}
	defer deployer.Close()
	plan, err := deployer.Plan(ctx, functions)
	if err != nil {
		return err
	}
	a.showPlan(plan)
	if !options.DryRun {
		if err := a.apply(ctx, deployer, plan, yes); err != nil {
			return partialError{err, plan}
		}
	}
	if a.wantsJSON() {
		return a.term.JSON(plan)
	}
	return nil
}

// showPlan prints the result of a dry run, or a note on what a deploy is about to do.
func (a *app) showPlan(plan *deploy.Plan) {
	printLine := a.term.Notef
	if plan.DryRun && !a.wantsJSON() {
		printLine = a.term.Printf
	}
	for _, line := range plan.Describe() {
		printLine("%s", line)
	}
	if len(plan.Unlisted) > 0 {
		a.term.Notef("Still deployed, but no longer in %s: %s. To delete: fission-mt deploy --prune", project.FileName, strings.Join(plan.Unlisted, ", "))
	}
	if plan.Unchecked {
		a.term.Notef("You have no tenant yet, so the console has not checked the settings. Your first deploy makes it.")
	}
	if plan.DryRun {
		a.term.Notef("This was a dry run, and nothing has changed.")
	}
}

func (a *app) apply(ctx context.Context, deployer *deploy.Deployer, plan *deploy.Plan, yes bool) error {
	if names := plan.Deletions(); len(names) > 0 {
		if err := a.confirmDeletion(ctx, yes, names...); err != nil {
			return err
		}
	}
	err := deployer.Apply(ctx, plan)
	var pruned []string
	for _, step := range plan.Functions {
		if step.Done && step.Action == api.Delete {
			pruned = append(pruned, step.Name)
		}
		if step.Done && !a.wantsJSON() {
			a.term.Printf("%s", step.Outcome())
		}
	}
	a.noteLeftTriggers(ctx, deployer.Client, pruned...)
	for _, line := range plan.DescribeUnfinished() {
		a.term.Notef("%s", line)
	}
	return err
}
