package deploy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/pack"
)

var errChangedMeanwhile = errors.New("someone else has changed it since the plan was made; deploy again to replace their change")

// Apply stops at the first function that fails. Deletions come last, and so happen only if all other code has loaded.
func (d *Deployer) Apply(ctx context.Context, plan *Plan) error {
	for _, step := range plan.Functions {
		if step.handover == nil {
			continue
		}
		if err := d.stage(ctx, step); err != nil {
			plan.failed = step
			return err
		}
	}
	for _, step := range plan.Functions {
		if err := d.applyStep(ctx, step); err != nil {
			plan.failed = step
			return err
		}
		step.Done = true
	}
	return nil
}

func (d *Deployer) applyStep(ctx context.Context, step *Step) error {
	if step.Action == api.Delete {
		if err := d.Client.DeleteFunction(ctx, step.Name); err != nil && !isMissing(err) {
			return fmt.Errorf("deleting %s: %w", step.Name, err)
		}
		return nil
	}
	if step.handover != nil {
		if err := d.previewTakeover(ctx, step); err != nil {
			return err
		}
	}
	if step.preview.Action != api.None {
		if err := d.putFunction(ctx, step); err != nil {
			return err
		}
	}
	if step.handover != nil {
		step.handover.staged = false
	}
	for _, write := range step.Schedules {
		if err := d.writeSchedule(ctx, step, write); err != nil {
			return fmt.Errorf("%s is deployed, but its schedule %s is not as the file says: %w", step.Name, write.Name, err)
		}
	}
	return nil
}

func (d *Deployer) writeSchedule(ctx context.Context, step *Step, write api.ScheduleAction) error {
	specs := step.function.Schedules
	switch i := slices.IndexFunc(specs, func(spec api.ScheduleSpec) bool { return spec.Name == write.Name }); {
	case write.Action == api.Delete:
		return d.Client.DeleteSchedule(ctx, write.Name)
	case i < 0:
		return errors.New("the console asks to write it, though the file lacks it")
	case write.Action == api.Create:
		return d.Client.CreateSchedule(ctx, d.Project.Name, step.Name, specs[i])
	default:
		return d.Client.UpdateSchedule(ctx, d.Project.Name, step.Name, specs[i])
	}
}

// putFunction returns once the new release takes calls.
//
// The PUT waits for that itself, because only its reply says that every router knows the release. Meanwhile a follower
// shows how the release is getting on. After a minute the PUT gives up waiting, and the follower goes on alone.
func (d *Deployer) putFunction(ctx context.Context, step *Step) error {
	var sent atomic.Bool
	var code *api.Upload
	if size := step.archive.ZipSize; step.preview.NeedsCode {
		code = &api.Upload{Zip: step.archive.Zip, Size: size, Progress: func(bytes int64) {
			sent.Store(bytes == size)
			d.Terminal.Statusf("%s: uploading, %d%% of %s", step.Name, 100*bytes/size, pack.Bytes(size))
		}}
	} else {
		sent.Store(true)
	}

	follower := d.newFollower(step.Name)
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { follower.watch(watching, sent.Load) })
	function, err := d.Client.PutFunction(ctx, step.Name, step.preview.ETag, step.settings, code)
	stop()
	watcher.Wait()

	switch {
	case api.StatusOf(err) == http.StatusPreconditionFailed:
		err = d.settleConflict(ctx, step, follower)
	case err == nil && function.State == "building":
		step.URL = function.URL
		err = d.awaitLive(ctx, step, follower, function.Release)
	case err == nil:
		step.Release, step.URL = function.Release, function.URL
		if function.Warning != "" {
			d.Terminal.Notef("%s: %s", step.Name, function.Warning)
		}
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && sent.Load():
		return failure.New(failure.Interrupted, "interrupted, but the deploy of %s may go on in the console. "+
			"fission-mt releases list %[1]s shows it, and fission-mt releases delete cancels it", step.Name)
	case ctx.Err() != nil:
		return failure.New(failure.Interrupted, "interrupted during the upload, so %s has not changed", step.Name)
	case failure.KindOf(err) == failure.BrokenCode:
		return explainBrokenCode(step, err, follower.log)
	default:
		return d.explain(step, err)
	}
}

// awaitLive follows a release that no request waits for.
func (d *Deployer) awaitLive(ctx context.Context, step *Step, follower *follower, number int) error {
	release, err := follower.await(ctx, number)
	switch {
	case isMissing(err):
		return failure.New(failure.Other, "release %d has been cancelled", number)
	case err != nil:
		return err
	case release.State == "failed":
		return failure.New(failure.BrokenCode, "%s", release.Error)
	}
	// The route or the access may have changed with it.
	function, err := d.Client.Function(ctx, step.Name)
	if err == nil {
		step.Release, step.URL = number, function.URL
	}
	return err
}

// settleConflict finds out who has changed the function since the preview. If a connection was lost and the PUT was sent
// again, that was the first attempt, and all is well.
func (d *Deployer) settleConflict(ctx context.Context, step *Step, follower *follower) error {
	release, found, err := d.newestUnderWay(ctx, step.Name)
	if err == nil && found {
		err = d.awaitLive(ctx, step, follower, release.Number)
	}
	if err != nil {
		return err
	}
	function := step.function
	now, err := d.Client.Preview(ctx, function.Name, step.settings, step.archive.Digest, function.Schedules)
	if err != nil {
		return err
	}
	if now.Action != api.None {
		return errChangedMeanwhile
	}
	step.Release, step.URL, step.Schedules = now.Release, now.URL, now.Schedules
	return nil
}

func isMissing(err error) bool { return api.StatusOf(err) == http.StatusNotFound }
