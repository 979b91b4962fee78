package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/exporter"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/exportfile"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/importer"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/remote"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// connector reaches the install that the command's flags name.
type connector func(context.Context) (*remote.Cluster, error)

func exportCommand(connect connector) *cobra.Command {
	return &cobra.Command{
		Use: "export NAMESPACE FILE", Short: "Write one tenant, with its Secrets and archives, to a new file. Changes nothing", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := connect(cmd.Context())
			if err != nil {
				return err
			}
			result, err := exporter.Export(cmd.Context(), c, args[0], args[1])
			if err != nil {
				return fmt.Errorf("%w\nNo file was written", err)
			}
			out := report{cmd.OutOrStdout()}
			out.section("Not in the file, which only refers to these", result.LeftOut)
			out.section("In the file, but perhaps another tenant's. Whose an unscoped archive is, is not checked while a tenant is suspended", result.Unchecked)
			out.line(fmt.Sprintf("Exported %s to %s: %s.", args[0], args[1], result.Contents))
			out.line("The file is not encrypted. The tenant's logs, usage and audit trail are not in it.")
			return nil
		},
	}
}

// importFlags are the options of an import, as they were typed.
type importFlags struct {
	name                 string
	annotations, images  []string
	acceptGrants, dryRun bool
	timeout              time.Duration
}

func importCommand(connect connector) *cobra.Command {
	var f importFlags
	command := &cobra.Command{
		Use: "import FILE", Short: "Make a tenant from an export, and wait until it is ready. Can be run again", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return importTenant(cmd.Context(), connect, args[0], f, report{cmd.OutOrStdout()})
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.name, "as", "", "import into this `NAMESPACE` instead; not for a console tenant")
	flags.StringArrayVar(&f.annotations, "annotate", nil, "give the namespace `KEY=VALUE` in place of the file's, as in fission.io/profile=small; KEY= drops it")
	flags.StringArrayVar(&f.images, "image", nil, "replace the beginning of images' names, as `OLD=NEW`")
	flags.BoolVar(&f.acceptGrants, "accept-grants", false, "allow the profile, quota, hosts and prefixes that the file asks for")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the file and the install, and change nothing")
	flags.DurationVar(&f.timeout, "timeout", 3*time.Minute, "how long to wait until the tenant is ready")
	return command
}

func (f importFlags) options() (importer.Options, error) {
	annotations, annotationsErr := pairs("--annotate", "KEY=VALUE", f.annotations)
	images, imagesErr := pairs("--image", "OLD=NEW", f.images)
	return importer.Options{Name: f.name, Annotations: annotations, Images: images, AcceptGrants: f.acceptGrants}, errors.Join(annotationsErr, imagesErr)
}

func pairs(flag, form string, values []string) (map[string]string, error) {
	found := map[string]string{}
	for _, pair := range values {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%s takes %s, and not %q", flag, form, pair)
		}
		found[key] = value
	}
	return found, nil
}

func importTenant(ctx context.Context, connect connector, path string, flags importFlags, out report) error {
	options, err := flags.options()
	if err != nil {
		return err
	}
	file, err := exportfile.Open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	c, err := connect(ctx)
	if err != nil {
		return err
	}
	plan, err := importer.Prepare(ctx, c, file, options)
	if err != nil {
		return err
	}

	out.line(fmt.Sprintf("The file has the tenant %s as of %s: %s, %s.\n", file.Manifest.Tenant.Name,
		file.Manifest.ExportedAt.Format(time.RFC3339), tenant.Count(file.Objects), file.Manifest.CountArchives()))
	if plan.Done {
		out.line("It has been imported into " + plan.Tenant.Name + " already, which is left as it is.")
		for _, refusal := range plan.Refusals {
			out.line(refusal)
		}
	} else {
		reportPlan(plan, out)
	}
	switch {
	case len(plan.Refusals) > 0:
		return errors.New("the file cannot be imported as it is; nothing was changed")
	case flags.dryRun:
		out.line("Nothing stands in the way. Nothing was changed.")
		return nil
	case !plan.Done:
		if err := plan.Apply(ctx, c); err != nil {
			return err
		}
	}
	return awaitTenant(ctx, c, plan, flags.timeout, out)
}

func reportPlan(plan *importer.Plan, out report) {
	var annotations []string
	for _, key := range tenant.Annotations {
		if value := plan.Tenant.Annotations[key]; value != "" {
			annotations = append(annotations, fmt.Sprintf("%s=%q", key, value))
		}
	}
	out.section("The namespace "+plan.Tenant.Name+" gets", annotations)
	out.section("The file asks for more than a new tenant gets", plan.Grants)
	out.section("This cluster must be able to pull these images; --image replaces a registry", plan.Images)
	out.section("Will work differently", plan.Warnings)
	out.section("In the way", plan.Refusals)
}

func awaitTenant(ctx context.Context, c *remote.Cluster, plan *importer.Plan, timeout time.Duration, out report) error {
	name := plan.Tenant.Name
	unready, err := plan.Await(ctx, c, timeout)
	switch {
	case errors.Is(err, importer.ErrSuspended):
		out.line(fmt.Sprintf("Imported %s, which is suspended. To resume it:\n    kubectl label --overwrite namespace %s %s=true", name, name, tenancy.ManagedLabel))
	case err != nil:
		return fmt.Errorf("the import is complete, but waiting for %s failed: %w", name, err)
	case len(unready) > 0:
		out.section("Not ready", unready)
		return fmt.Errorf("the import is complete, but not all of %s is ready; run the same command to check again", name)
	default:
		out.line("Imported " + name + ", which is ready.")
	}
	return nil
}
