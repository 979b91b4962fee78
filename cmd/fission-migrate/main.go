// Command fission-migrate does what `helm upgrade` cannot, on the way from stock Fission to Fission MT. It also moves
// one tenant between installs.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/remote"
	"github.com/fission-mt/fission-mt/internal/version"
)

var errRefused = errors.New("this install cannot be migrated as it is; nothing was changed")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "fission-migrate", Version: version.String(),
		Short:        "Move an install of stock Fission to Fission MT (doc/migration.md), or a tenant to another install (doc/backup.md)",
		SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	overrides := &clientcmd.ConfigOverrides{}
	flags := root.PersistentFlags()
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "the kubeconfig, as for kubectl")
	flags.StringVar(&overrides.CurrentContext, "context", "", "its context")
	namespace := flags.StringP("namespace", "n", "fission", "where Fission is installed")

	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	connect := func(ctx context.Context) (*remote.Cluster, error) {
		config, err := kubeconfig.ClientConfig()
		if err != nil {
			return nil, err
		}
		return remote.Connect(ctx, config, *namespace)
	}
	onInstall := func(use, short string, run func(context.Context, *install, report) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := kubeconfig.ClientConfig()
			if err != nil {
				return err
			}
			found, err := survey(cmd.Context(), config, *namespace)
			if err != nil {
				return err
			}
			return run(cmd.Context(), found, report{cmd.OutOrStdout()})
		}}
	}
	root.AddCommand(
		onInstall("check", "Say what stands in the way and what the migration would do. Changes nothing", check),
		&cobra.Command{
			Use: "values", Short: "Turn stock Fission's Helm values, on standard input, into ours", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error { return translateValues(cmd.InOrStdin(), cmd.OutOrStdout()) },
		},
		onInstall("prepare", "Protect what Helm would delete, label the tenants, and stop the old executor. Upgrade right after it", prepare),
		onInstall("finish", "After the upgrade, release what stock Fission still holds", finish),
		exportCommand(connect),
		importCommand(connect),
	)
	return root
}

func check(_ context.Context, in *install, out report) error {
	if in.migrated() {
		out.section("Fission MT is installed. `fission-migrate finish` will", describe(in.finishingSteps()))
		out.section("An upgrade to this release will work differently", in.agentWarnings())
		in.reportForeignImages(out)
		in.reportRemaining(out)
		return nil
	}
	refusals := in.refusals()
	out.section("In the way", refusals)
	out.section("Will work differently", append(in.warnings(), in.agentWarnings()...))
	in.reportForeignImages(out)
	out.section("`fission-migrate prepare` will", describe(in.preparingSteps()))
	out.section("`fission-migrate finish` will", describe(in.finishingSteps()))
	out.section("Left for you to remove afterwards", in.leftovers())
	if len(refusals) > 0 {
		return errRefused
	}
	out.line("Nothing stands in the way.")
	return nil
}

func prepare(ctx context.Context, in *install, out report) error {
	if in.migrated() {
		return errors.New("the upgrade is done already: run `fission-migrate finish`")
	}
	if refusals := in.refusals(); len(refusals) > 0 {
		out.section("In the way", refusals)
		return errRefused
	}
	if !in.hasNewCRDs {
		return errors.New("apply the chart's CRDs first, which Helm does not upgrade; nothing was changed")
	}
	if err := runSteps(ctx, in.preparingSteps(), out); err != nil {
		return err
	}
	out.line("No function can start now. Run `helm upgrade`, and then `fission-migrate finish`.")
	return nil
}

func finish(ctx context.Context, in *install, out report) error {
	if !in.migrated() {
		return errors.New("stock Fission is still installed: run `fission-migrate prepare` and `helm upgrade` first")
	}
	if err := runSteps(ctx, in.finishingSteps(), out); err != nil {
		return err
	}
	in.reportRemaining(out)
	out.line("Stock Fission holds nothing any more. In a minute, `fission-migrate check` will list what is not ready.")
	return nil
}

func (in *install) reportRemaining(out report) {
	out.section("Not ready", in.unready())
	out.section("Left for you to remove", in.leftovers())
}
