package changes

import (
	"fmt"
	"net/http"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/audit"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// outcomes enters in the audit trail what happens without a request: a function expires, or a deploy ends after its sender
// has had a 202 or has gone.
//
// Most deploys end while their request waits, whose own entry then has the outcome. So the outcome of a release that a
// request at this replica waits for is held back, and is recorded only if that request ends without it.
type outcomes struct {
	record func(audit.Entry)

	mu sync.Mutex
	// awaited goes by the UID of the release's Package.
	awaited map[types.UID]*awaited
}

type awaited struct {
	requests int
	held     *audit.Entry
	told     bool
}

// await says that a request waits for the release. It must call done, and say whether it has the outcome.
func (o *outcomes) await(release objects.Release) (done func(told bool)) {
	key := release.Package.GetUID()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.awaited[key] == nil {
		o.awaited[key] = &awaited{}
	}
	a := o.awaited[key]
	a.requests++
	return func(told bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		a.requests--
		a.told = a.told || told
		if a.requests > 0 {
			return
		}
		delete(o.awaited, key)
		if a.held != nil && !a.told {
			o.record(*a.held)
		}
	}
}

// writing is called before a write, and what it returns with the object that has been stored, or nil. It takes note of a
// Package that ceases to be pending. The request that waits for that may see it, and end, before the write has returned.
func (o *outcomes) writing(t tenants.Tenant, action plan.Action) (written func(stored metav1.Object)) {
	if action.Resource != plan.Packages || action.Verb != plan.Patch || action.DryRun {
		return func(metav1.Object) {}
	}
	before, isRelease := objects.ReleaseOf(action.Object)
	if !isRelease || before.State != objects.Pending {
		return func(metav1.Object) {}
	}
	done := o.await(before)
	return func(stored metav1.Object) {
		defer done(false)
		if stored == nil {
			return
		}
		if after, _ := objects.ReleaseOf(stored); after.Proved() || after.Failure != nil {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.awaited[before.Package.GetUID()].held = new(outcomeOf(t, after))
		}
	}
}

func outcomeOf(t tenants.Tenant, release objects.Release) audit.Entry {
	entry := audit.Entry{
		Tenant: t, Actor: release.Actor, Action: audit.FinishDeploy, Function: release.Function,
		Status: http.StatusOK, Detail: fmt.Sprintf("release %d", release.Number),
	}
	if !t.MadeByConsole() {
		// Its people can write any name into a release's record.
		entry.Actor = ""
	}
	if failure := release.Failure; failure != nil {
		entry.Status = failure.Status
		entry.Detail += ": " + problem.New(failure.Status, "%s", failure.Message).Summary()
	}
	return entry
}

func (o *outcomes) expired(t tenants.Tenant, function string) {
	o.record(audit.Entry{Tenant: t, Action: audit.ExpireFunction, Function: function, Detail: "its TTL has run out"})
}

func newOutcomes(record func(audit.Entry)) *outcomes {
	return &outcomes{record: record, awaited: map[types.UID]*awaited{}}
}
