package changes

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const (
	// maxCause bounds the tool's words in a refusal, which is stored in the release's record.
	maxCause = 8 << 10
	// quotaTimeout is how long a proof waits for room in the quota. The pods of the deploys before it go by then.
	quotaTimeout = 30 * time.Second
	// maxReadFailures in a row end a wait.
	maxReadFailures = 5
	// followInterval is how often a release is read in case another replica, or a cancellation, has ended it.
	followInterval = time.Second
)

// polls paces the wait for a build, and the requests to an executor that cannot load a release yet.
var polls = backoff.Exponential{Initial: 50 * time.Millisecond, Max: time.Second}

// Executor starts pods, as an [executorapi.Client] does.
type Executor interface {
	Ensure(context.Context, executorapi.PodRequest) ([]podstatus.Endpoint, error)
}

// candidate is a release that is to be proved, and the stand-in that runs it.
type candidate struct {
	release objects.Release
	standIn *fv1.Function
}

// verdict is how a candidate's proof has ended.
type verdict struct {
	candidate
	// refusal is nil if it was built and loaded.
	refusal *problem.Problem
}

// prove waits until the candidate has been built and loaded into a pod. It returns nil if the candidate has gone, or
// there is no telling.
func (d *Deploys) prove(ctx context.Context, t tenants.Tenant, c candidate) *verdict {
	if c.release.Builder != "" && c.release.State == objects.Pending {
		pkg := d.awaitBuild(ctx, c.release)
		if pkg == nil {
			return nil
		}
		if pkg.Status.BuildStatus == fv1.BuildStatusFailed {
			log := strings.TrimSpace(pkg.Status.BuildLog)
			return &verdict{c, refuse("build", strings.ToValidUTF8(log[max(0, len(log)-maxCause):], ""))}
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	if c.release.State == objects.Pending {
		// A load can hang for minutes, which the function's next deploy must not wait out once this one is cancelled.
		following.Go(func() {
			defer cancel()
			d.awaitEnd(ctx, c.release)
		})
	}
	return d.load(ctx, t, c)
}

// load returns nil if ctx ends first, or if the executor does not know the stand-in.
func (d *Deploys) load(ctx context.Context, t tenants.Tenant, c candidate) *verdict {
	loading, cancel := context.WithTimeout(ctx, plan.ProofTimeout)
	defer cancel()
	request := executorapi.PodRequest{Pods: 1, Function: executorapi.Function{
		Namespace: t.Name, NamespaceUID: t.UID, Name: c.standIn.Name, UID: c.standIn.UID, Generation: c.standIn.Generation,
	}}
	began := time.Now()
	var cause error
	for range polls.Attempts(loading) {
		_, cause = d.executor.Ensure(loading, request)
		failure, answered := errors.AsType[*executorapi.Error](cause)
		switch {
		case cause == nil:
			return &verdict{candidate: c}
		case !answered, failure.Reason == executorapi.Unavailable, failure.Reason == executorapi.CapacityExceeded:
		case failure.Reason == executorapi.NotFound:
			return nil
		case problem.OverQuota(failure.Message) == nil:
			return &verdict{c, refuse("load", strings.ToValidUTF8(failure.Message[:min(len(failure.Message), maxCause)], ""))}
		case time.Since(began) > quotaTimeout:
			return &verdict{c, problem.OverQuota(failure.Message)}
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return &verdict{c, problem.Unreachable("the executor", cause)}
}

func refuse(step, cause string) *problem.Problem {
	return problem.New(http.StatusUnprocessableEntity, "the code failed to %s, so nothing has changed:\n%s", step, cause)
}

// awaitBuild returns the release's Package once its build has ended, or nil if the release ends first.
func (d *Deploys) awaitBuild(ctx context.Context, release objects.Release) *fv1.Package {
	failures := 0
	for range polls.Attempts(ctx) {
		pkg, err := d.reread(ctx, release)
		switch {
		case err != nil && failures < maxReadFailures:
			failures++
		case !isPending(pkg):
			return nil
		case slices.Contains([]fv1.BuildStatus{fv1.BuildStatusFailed, fv1.BuildStatusSucceeded, fv1.BuildStatusNone}, pkg.Status.BuildStatus):
			return pkg
		default:
			failures = 0
		}
	}
	return nil
}

// awaitEnd returns once the release is no longer pending, or ctx has ended.
func (d *Deploys) awaitEnd(ctx context.Context, release objects.Release) {
	_ = wait.PollUntilContextCancel(ctx, followInterval, false, func(ctx context.Context) (bool, error) {
		pkg, err := d.reread(ctx, release)
		return err == nil && !isPending(pkg), nil
	})
}

func isPending(pkg *fv1.Package) bool {
	return pkg != nil && pkg.Labels[objects.StateLabel] == string(objects.Pending)
}

// reread returns a release's Package as it is now, or nil if it is gone. Such reads have a share of the API client's
// rate to themselves, so that they delay no change.
func (d *Deploys) reread(ctx context.Context, release objects.Release) (*fv1.Package, error) {
	namespace := release.Package.GetNamespace()
	pkg, err := d.sessions.Store.Package(apiclient.Charge(ctx, namespace+"/deploys"), namespace, release.Package.GetName())
	switch {
	case apierrors.IsNotFound(err), err == nil && pkg.UID != release.Package.GetUID():
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return pkg, nil
	}
}
