package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/kube"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/terminal"
)

// app is what all commands share: the streams, the environment and the global flags.
type app struct {
	term   *terminal.Terminal
	getenv func(string) string

	output, folder, tenant string
	kubernetes             kube.Options

	// started says that the command line was in order, so that an error is the command's own.
	started bool
	// endsByInterrupt says that Ctrl-C is the way to end the command, and so no error to report.
	endsByInterrupt bool
	// connection is set once the command has chosen where to go.
	connection *connection
}

// run returns the exit code.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && a.endsByInterrupt {
		return int(failure.Interrupted)
	}
	// Whatever has failed because of Ctrl-C is no news.
	if ctx.Err() != nil && failure.KindOf(err) != failure.Interrupted {
		err = ctx.Err()
	}
	if !a.started {
		a.output = outputFormatIn(args)
		err = failure.New(failure.Invalid, "%s\nSee %s --help.", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	return a.report(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fission-mt",
		Short: "Deploy a folder's functions to Fission MT, call them and read their logs",
		Example: `  fission-mt login https://console.example.com
  fission-mt init greet --language python && cd greet
  fission-mt deploy
  fission-mt invoke --query name=Ada
  fission-mt logs -f`,
		Version:       currentVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.term.Out)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.output, "output", "o", "text", "the `format` of results and errors: text or json")
	flags.StringVarP(&a.folder, "directory", "C", ".", "look for fission.yaml from this `folder` upwards")
	flags.StringVar(&a.tenant, "tenant", "", "act in the tenant of this `name`, of those that you belong to")
	flags.StringVarP(&a.kubernetes.Namespace, "namespace", "n", "", "act in the namespace of this `name`, by your Kubernetes identity")
	flags.StringVar(&a.kubernetes.Kubeconfig, "kubeconfig", "", "take your Kubernetes identity from this `file`")
	flags.StringVar(&a.kubernetes.Context, "context", "", "use the kubeconfig's context of this `name`")
	completeFlag(root, "output", "text", "json")
	_ = root.MarkPersistentFlagDirname("directory")

	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	addGroup("Functions", a.initCommand(), a.deployCommand(), a.invokeCommand(), a.logsCommand(), a.listCommand(), a.statusCommand(),
		a.releasesCommand(), a.rollbackCommand(), a.secretsCommand(), a.schedulesCommand(), a.deleteCommand())
	addGroup("You and your team", a.loginCommand(), a.logoutCommand(), a.whoamiCommand(), a.tenantsCommand(), a.keysCommand(),
		a.membersCommand(), a.joinCommand(), a.usageCommand())
	root.AddCommand(a.versionCommand())
	return root
}

// action makes a command of a function.
func (a *app) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if a.output != "text" && a.output != "json" {
			return fmt.Errorf("--output takes text or json, and not %q", a.output)
		}
		a.started = true
		defer a.term.ClearStatus()
		return run(command.Context(), args)
	}
}

// connected is [app.action] for a command that needs the console.
func (a *app) connected(run func(ctx context.Context, c *connection, args []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		c, err := a.connect(ctx)
		if err != nil {
			return err
		}
		return run(ctx, c, args)
	})
}

// onFunction is [app.connected] for a command whose only argument is an optional function.
func (a *app) onFunction(run func(ctx context.Context, c *connection, function string) error) func(*cobra.Command, []string) error {
	return a.connected(func(ctx context.Context, c *connection, args []string) error {
		function, err := a.functionName(args)
		if err != nil {
			return err
		}
		return run(ctx, c, function)
	})
}

// parent holds subcommands. It can be run, since cobra would otherwise take a misspelt subcommand for a success.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(children...)
	return command
}

// arguments allows from least to most of them. Its error quotes none, since one too many may be a secret.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; write %s", command.UseLine())
		}
		return nil
	}
}
