package deploy

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

// handoverTimeout is how long a route may stay taken after its holder has given it up. A trigger goes after its function.
const handoverTimeout = 30 * time.Second

// handover is the move of a route from one function to another, within one deploy.
//
// Say that old is renamed to new, and keeps /orders. The console refuses new that route while old has it. Deleting old
// first would leave nothing to serve /orders, and no release to go back to, if new then failed to build. So new is
// first staged: deployed as the file says, but on an interim route. Only then is old deleted and new given /orders,
// which needs no build and no load. If the deploy stops in between, the next one plans the rest.
type handover struct {
	api.RouteConflict
	// wanted are the settings of the file. Until the route is free, the step has the interim ones.
	wanted api.Settings
	// holder is the step that gives the route up.
	holder *Step
	// staged says that the function runs with the interim settings.
	staged bool
}

// planInterim previews a function whose route is taken, with one that is not. A function that has a route keeps that
// meanwhile, and is public there only if it both was and will be.
func (d *Deployer) planInterim(ctx context.Context, step *Step, conflict api.RouteConflict) error {
	present, err := d.Client.Function(ctx, step.Name)
	if err != nil && !isMissing(err) {
		return d.explain(step, err)
	}
	step.handover = &handover{RouteConflict: conflict, wanted: step.settings}
	step.settings.Route = present.Route
	if present.Route == "" || present.Access != "public" {
		step.settings.Access = "private"
	}
	err = d.planStep(ctx, step)
	if _, taken := api.RouteConflictOf(err); taken && present.Route == "" {
		// The default route is the very one that is taken.
		step.settings.Route = "/staged-" + strings.ToLower(rand.Text())
		err = d.planStep(ctx, step)
	}
	if err == nil {
		step.showOutcomeOfHandover(present.Summary)
	}
	return err
}

// showOutcomeOfHandover puts the route and the access of the file into the plan, in place of the interim ones.
func (s *Step) showOutcomeOfHandover(present api.Summary) {
	wanted := s.handover.wanted
	s.Changes = slices.DeleteFunc(slices.Clone(s.Changes), isInterim)
	for _, change := range []api.Change{
		{Field: "access", From: present.Access, To: cmp.Or(wanted.Access, "private")},
		{Field: "route", From: present.Route, To: cmp.Or(wanted.Route, s.handover.Route)},
	} {
		if change.From != change.To {
			s.Changes = append(s.Changes, change)
		}
	}
	if s.Action == api.None {
		s.Action = api.Update
	}
	s.RouteFrom = s.handover.Holder
	s.Done = false
}

func isInterim(change api.Change) bool { return change.Field == "route" || change.Field == "access" }

// orderHandovers refuses those whose holder keeps the route, and puts each other one right after its holder. They come
// after the steps that have no part in any, and as ever deletions come as late as they can.
func (d *Deployer) orderHandovers(plan *Plan, deployed []api.Summary) error {
	takers := map[*Step][]*Step{}
	for _, step := range plan.Functions {
		if step.handover == nil {
			continue
		}
		holder, err := d.findHolder(plan, deployed, step)
		if err != nil {
			return err
		}
		step.handover.holder = holder
		takers[holder] = append(takers[holder], step)
	}
	var plain, moves, deletions []*Step
	var withTakers func(*Step) []*Step
	withTakers = func(step *Step) []*Step {
		chain := []*Step{step}
		for _, taker := range takers[step] {
			chain = append(chain, withTakers(taker)...)
		}
		return chain
	}
	for _, step := range plan.Functions {
		switch {
		case step.handover != nil:
		case step.Action == api.Delete && takers[step] != nil:
			deletions = append(withTakers(step), deletions...)
		case step.Action == api.Delete:
			deletions = append(deletions, step)
		case takers[step] != nil:
			moves = append(moves, withTakers(step)...)
		default:
			plain = append(plain, step)
		}
	}
	ordered := slices.Concat(plain, moves, deletions)
	for _, step := range plan.Functions {
		if !slices.Contains(ordered, step) {
			return d.refuseHandover(step, "which itself waits for a route that is taken; functions cannot swap routes in one deploy, "+
				"so first deploy one of them with a route that is free")
		}
	}
	copy(plan.Functions, ordered)
	return nil
}

// findHolder returns the step that frees the route which another wants, or else says what would free it.
func (d *Deployer) findHolder(plan *Plan, deployed []api.Summary, taker *Step) (*Step, error) {
	name := taker.handover.Holder
	i := slices.IndexFunc(deployed, func(f api.Summary) bool { return f.Name == name && f.Route == taker.handover.Route })
	if i < 0 {
		return nil, d.refuseHandover(taker, "by an HTTPTrigger that was made by hand, or by a deploy that is under way; "+
			"choose another route, or deploy again once that is gone. kubectl get httptriggers lists the triggers")
	}
	if j := slices.IndexFunc(plan.Functions, func(step *Step) bool { return step.Name == name }); j >= 0 {
		holder := plan.Functions[j]
		if holder.Action == api.Delete || slices.ContainsFunc(holder.Changes, func(change api.Change) bool { return change.Field == "route" }) {
			return holder, nil
		}
		return nil, d.refuseHandover(taker, "which keeps it; give one of them another route")
	}
	switch owner := deployed[i].Project; {
	case slices.Contains(d.Project.Names(), name):
		return nil, d.refuseHandover(taker, "which is not part of this deploy; if the file gives it another, run fission-mt deploy %s %s", name, taker.Name)
	case owner == d.Project.Name:
		return nil, d.refuseHandover(taker, "which is no longer in %s; to delete it and hand its route over, run fission-mt deploy --prune", project.FileName)
	case owner == "":
		return nil, d.refuseHandover(taker, "which is of no project; choose another route, or run fission-mt delete %s", name)
	default:
		return nil, d.refuseHandover(taker, "which is of the project %s; choose another route, or run fission-mt delete %s", owner, name)
	}
}

func (d *Deployer) refuseHandover(taker *Step, format string, values ...any) error {
	holder := cmp.Or(taker.handover.Holder, "several functions")
	return d.atField(taker.function, "route", failure.New(failure.Other, "the route %s belongs to %s, %s", taker.handover.Route, holder, fmt.Sprintf(format, values...)))
}

// stage leaves the schedules for later, so that those of a renamed function never run twice.
func (d *Deployer) stage(ctx context.Context, step *Step) error {
	if step.preview.Action != api.None {
		if err := d.putFunction(ctx, step); err != nil {
			return err
		}
	}
	step.handover.staged = true
	return nil
}

// previewTakeover previews a staged function again, with the settings of the file, once its holder is done.
func (d *Deployer) previewTakeover(ctx context.Context, step *Step) error {
	step.settings = step.handover.wanted
	began := time.Now()
	for range polls.Attempts(ctx) {
		preview, err := d.Client.Preview(ctx, step.Name, step.settings, step.archive.Digest, step.function.Schedules)
		if conflict, taken := api.RouteConflictOf(err); taken && conflict.Holder == step.handover.Holder && time.Since(began) < handoverTimeout {
			d.Terminal.Statusf("%s: waiting for the route %s", step.Name, conflict.Route)
			continue
		}
		if err == nil && slices.ContainsFunc(preview.Changes, func(change api.Change) bool { return !isInterim(change) }) {
			err = errChangedMeanwhile
		}
		if err != nil {
			return d.explain(step, err)
		}
		step.preview = preview
		step.Release, step.URL, step.Schedules = preview.Release, preview.URL, preview.Schedules
		return nil
	}
	return ctx.Err()
}
