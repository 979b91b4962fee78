// Package deploy makes a tenant's functions what a project file says.
//
// It works in two steps. [Deployer.Plan] packs each folder and has the console preview each function, so that whatever
// can be refused is refused before anything changes. [Deployer.Apply] then makes the changes, one function at a time.
package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/pack"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/terminal"
)

// takeoverEffects are what a deploy does to a function that was made by hand, beyond the settings of the file.
const takeoverEffects = "replaces its Environment with the one that the file asks for, changes how many calls a pod takes at once, " +
	"and leaves no release to roll back to; its old Package stays"

// Options are those of the command.
type Options struct {
	DryRun bool
	// Force takes over functions of other projects, and those that were made by hand.
	Force bool
	// Prune deletes the project's functions that the file no longer has.
	Prune bool
	// ListFiles adds each function's files to the plan, and what is left out.
	ListFiles bool
}

// Deployer does one deploy. It must be closed.
type Deployer struct {
	Options
	Client   *api.Client
	Terminal *terminal.Terminal
	Project  *project.Project

	// archives are by path, since several functions may share a folder.
	archives map[string]*pack.Archive
}

// Plan is what a deploy will do, and later what it has done.
type Plan struct {
	Project string `json:"project"`
	DryRun  bool   `json:"dry_run"`
	// Changes is false if all is as the file says already.
	Changes   bool    `json:"changes"`
	Functions []*Step `json:"functions"`
	// Unlisted are the project's functions that the file no longer has. Those that are pruned are among Functions instead.
	Unlisted []string `json:"unlisted"`
	// Unchecked says that there is no tenant yet in which the console could preview a dry run.
	Unchecked bool `json:"unchecked,omitempty"`

	// failed is the step at which Apply has stopped.
	failed *Step
}

// Step is the part of a plan for one function.
type Step struct {
	Name      string               `json:"name"`
	Action    api.Action           `json:"action"`
	Changes   []api.Change         `json:"changes"`
	Schedules []api.ScheduleAction `json:"schedules"`
	Files     []pack.File          `json:"files,omitempty"`
	LeftOut   []pack.Omission      `json:"left_out,omitempty"`
	// RouteFrom is the function that gives this one its route, in this deploy.
	RouteFrom string `json:"route_from,omitempty"`
	// Done says that the function and its schedules are now as the file says.
	Done    bool   `json:"done"`
	Release int    `json:"release,omitempty"`
	URL     string `json:"url,omitempty"`

	function *project.Function
	archive  *pack.Archive
	// settings are those that are sent, and preview is of them.
	settings api.Settings
	preview  api.Preview
	handover *handover
}

func (s *Step) changesSomething() bool { return s.Action != api.None || len(s.Schedules) > 0 }

// Deletions are the names of the functions that the plan prunes.
func (p *Plan) Deletions() (names []string) {
	for _, step := range p.Functions {
		if step.Action == api.Delete {
			names = append(names, step.Name)
		}
	}
	return names
}

// Close deletes the zips.
func (d *Deployer) Close() {
	for _, archive := range d.archives {
		archive.Close()
	}
}

// Plan changes no function. Unless it is for a dry run, it makes the user's own tenant if there is none.
func (d *Deployer) Plan(ctx context.Context, functions []*project.Function) (*Plan, error) {
	steps, err := d.packAll(ctx, functions)
	if err != nil {
		return nil, err
	}
	d.Client.CreateTenant = !d.DryRun
	plan := &Plan{Project: d.Project.Name, DryRun: d.DryRun, Functions: steps, Unlisted: []string{}}
	for _, step := range steps {
		err := d.planStep(ctx, step)
		if conflict, taken := api.RouteConflictOf(err); taken {
			err = d.planInterim(ctx, step, conflict)
		}
		switch {
		case api.IsNoTenant(err) && d.DryRun:
			plan.Unchecked = true
			step.adopt(previewOfFirst(step.function))
		case err != nil:
			return nil, err
		}
		if d.ListFiles {
			step.Files, step.LeftOut = step.archive.Files, step.archive.LeftOut
		}
	}
	deployed, err := d.Client.Functions(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the project's functions: %w", err)
	}
	d.planUnlisted(plan, deployed)
	if err := d.orderHandovers(plan, deployed); err != nil {
		return nil, err
	}
	plan.Changes = slices.ContainsFunc(plan.Functions, (*Step).changesSomething)
	return plan, nil
}

// packAll returns a step for each function, with its code and its settings.
func (d *Deployer) packAll(ctx context.Context, functions []*project.Function) ([]*Step, error) {
	info, err := d.Client.Info(ctx)
	if err != nil {
		return nil, err
	}
	d.archives = map[string]*pack.Archive{}
	steps := []*Step{}
	for _, function := range functions {
		archive := d.archives[function.Path]
		if archive == nil {
			archive, err = d.pack(ctx, function, pack.Limits{Zipped: info.MaxArchiveSize, Unpacked: info.MaxUnpackedSize})
			if err != nil {
				return nil, d.atField(function, "path", err)
			}
			d.archives[function.Path] = archive
		}
		settings, err := d.settingsFor(function, archive.Files)
		if err != nil {
			return nil, err
		}
		steps = append(steps, &Step{Name: function.Name, function: function, archive: archive, settings: settings})
	}
	return steps, nil
}

func (d *Deployer) pack(ctx context.Context, function *project.Function, limits pack.Limits) (*pack.Archive, error) {
	listing, err := pack.List(ctx, d.Project.Root(), function.Path)
	if err != nil {
		return nil, err
	}
	return listing.Zip(ctx, limits, func(files int) {
		d.Terminal.Statusf("%s: packing, %d%% of %d files", function.Name, 100*files/len(listing.Files), len(listing.Files))
	})
}

// planStep lets an earlier deploy end first, such as one that was left with Ctrl-C. Until then the function's ETag is
// about to change, and nobody knows to what.
func (d *Deployer) planStep(ctx context.Context, step *Step) error {
	d.Terminal.Statusf("%s: comparing", step.Name)
	if err := d.preview(ctx, step); err != nil || step.Action == api.None || d.DryRun {
		return err
	}
	earlier, found, err := d.newestUnderWay(ctx, step.Name)
	if err != nil || !found {
		return err
	}
	d.Terminal.Notef("%s: waiting for release %d, which is under way. To cancel it: fission-mt releases delete %[1]s %[2]d", step.Name, earlier.Number)
	if _, err := d.newFollower(step.Name).await(ctx, earlier.Number); err != nil && !isMissing(err) {
		return err
	}
	return d.preview(ctx, step)
}

func (d *Deployer) preview(ctx context.Context, step *Step) error {
	function := step.function
	preview, err := d.Client.Preview(ctx, function.Name, step.settings, step.archive.Digest, function.Schedules)
	if err != nil {
		return d.explain(step, err)
	}
	if owner := preview.Project; owner != "" && owner != d.Project.Name && !d.Force {
		return failure.At(failure.Other, d.Project.File, function.Line(""),
			"the function %s belongs to the project %s; give yours another name, or take that one over with --force", function.Name, owner)
	}
	if preview.Foreign && !d.Force {
		return failure.At(failure.Other, d.Project.File, function.Line(""),
			"the function %s was made with kubectl or the stock command. A deploy %s. Give yours another name, or take that one over with --force", function.Name, takeoverEffects)
	}
	step.adopt(preview)
	return nil
}

func (s *Step) adopt(preview api.Preview) {
	s.preview = preview
	s.Action, s.Changes, s.Schedules = preview.Action, preview.Changes, preview.Schedules
	s.Release, s.URL = preview.Release, preview.URL
	s.Done = !s.changesSomething()
}

// previewOfFirst is what becomes of a function in a tenant that is yet to be made.
func previewOfFirst(function *project.Function) api.Preview {
	preview := api.Preview{Action: api.Create, NeedsCode: true, Changes: []api.Change{}, Schedules: []api.ScheduleAction{}}
	for _, schedule := range function.Schedules {
		preview.Schedules = append(preview.Schedules, api.ScheduleAction{Name: schedule.Name, Action: api.Create})
	}
	return preview
}

func (d *Deployer) planUnlisted(plan *Plan, deployed []api.Summary) {
	for _, function := range deployed {
		switch {
		case function.Project != d.Project.Name, slices.Contains(d.Project.Names(), function.Name):
		case d.Prune:
			plan.Functions = append(plan.Functions, &Step{Name: function.Name, Action: api.Delete, Changes: []api.Change{}, Schedules: []api.ScheduleAction{}})
		default:
			plan.Unlisted = append(plan.Unlisted, function.Name)
		}
	}
}
