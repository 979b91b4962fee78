package deploy

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/internal/backoff"
)

// outageTimeout is how long the console may be away while a release is under way, which goes on without it.
const outageTimeout = 2 * time.Minute

var polls = backoff.Exponential{Initial: 250 * time.Millisecond, Max: time.Second}

// newestUnderWay finds the function's last release that is yet to succeed or fail.
func (d *Deployer) newestUnderWay(ctx context.Context, function string) (_ api.Release, found bool, _ error) {
	releases, err := d.Client.Releases(ctx, function)
	if i := slices.IndexFunc(releases, api.Release.UnderWay); i >= 0 {
		return releases[i], true, nil
	}
	if isMissing(err) {
		err = nil
	}
	return api.Release{}, false, err
}

// follower shows the state of a function's release, and its build's log as that grows.
type follower struct {
	*Deployer
	function string
	began    time.Time
	// log is the part of the build's log that has been shown.
	log string
}

func (d *Deployer) newFollower(function string) *follower {
	return &follower{Deployer: d, function: function, began: time.Now()}
}

// watch is only for show, and so passes over errors. It looks for a release once the request has been sent.
func (f *follower) watch(ctx context.Context, sent func() bool) {
	for attempt := range polls.Attempts(ctx) {
		if attempt == 1 || !sent() {
			continue
		}
		if release, found, _ := f.newestUnderWay(ctx, f.function); found {
			_, _ = f.await(ctx, release.Number)
			return
		}
	}
}

// await returns the release once it has succeeded or failed.
func (f *follower) await(ctx context.Context, number int) (api.Release, error) {
	answered := time.Now()
	for range polls.Attempts(ctx) {
		release, err := f.Client.Release(ctx, f.function, number)
		if err != nil && failure.KindOf(err) == failure.Unavailable && time.Since(answered) < outageTimeout {
			continue
		} else if err != nil {
			return release, err
		}
		answered = time.Now()
		f.showLog(release.BuildLog)
		if !release.UnderWay() {
			return release, nil
		}
		f.Terminal.Statusf("%s: release %d is %s (%.0f s)", f.function, number, release.State, time.Since(f.began).Seconds())
	}
	return api.Release{}, ctx.Err()
}

func (f *follower) showLog(log string) {
	whole := log[:strings.LastIndexByte(log, '\n')+1]
	if whole == "" {
		return
	}
	for line := range strings.Lines(unseen(f.log, whole)) {
		f.Terminal.Notef("  | %s", strings.TrimRight(line, "\r\n"))
	}
	f.log = whole
}

// unseen returns what a log has gained. Only its last 64 KiB are kept, so it may also have lost its beginning.
func unseen(before, now string) string {
	const overlap = 1 << 10
	if gained, ok := strings.CutPrefix(now, before); ok {
		return gained
	}
	if _, gained, ok := strings.Cut(now, before[max(0, len(before)-overlap):]); ok {
		return gained
	}
	return now
}
