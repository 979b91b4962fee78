package coldstart

import (
	"context"
	"errors"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/fission/fission/pkg/fetcher"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

// loadShared is [Starter.startPod] for an infinite environment. Its one pod is not claimed: it stays in the pool, and
// gets an annotation for each function that is loaded into it.
func (s *Starter) loadShared(ctx context.Context, r revision.Revision, shared podstate.Pod) *problem.Problem {
	request := s.Objects.SpecializeRequest(r.Function, r.Environment)
	// The fetcher skips a name that it has downloaded before, whatever is in it.
	request.FetchReq.Filename = string(r.Function.UID) + "-" + r.ID
	request.LoadReq.FilePath = path.Join(path.Dir(request.LoadReq.FilePath), request.FetchReq.Filename)

	if err := s.specialize(ctx, shared.Pod, request); err != nil {
		if current, exists := s.Store.Pods.Get(shared.UID); !exists || current.Leaving() {
			// Another function may have hung it. The request goes on to its successor.
			return nil
		}
		return problem.StartFailed(err)
	}
	err := s.retryTransient(ctx, func(ctx context.Context) error { return s.writer().PublishShared(ctx, shared, r.Function, r.ID) })
	if err != nil {
		return problem.StartFailed(err)
	}
	return nil
}

// specialize has the pod's fetcher load a function. It asks again while the fetcher cannot download from our own storage
// service. The same pod will do, since nothing has reached its runtime. A tenant's own server that is down fails at once.
func (s *Starter) specialize(ctx context.Context, pod *corev1.Pod, request *fetcher.FunctionSpecializeRequest) error {
	key := s.Master.Now().Tenant(hmac.ServiceFetcher, s.Tenant.Name(), s.Tenant.UID())
	deadline := time.Now().Add(s.Timings.StorageTimeout)
	for {
		err := podclient.CallFetcher(ctx, key, pod.Status.PodIP, "/specialize", request, nil)
		switch {
		case err == nil:
			s.Metrics.StartSucceeded()
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !storageIsDown(err, s.StorageHost), time.Now().After(deadline):
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(s.Timings.StorageRetry):
		}
	}
}

// failedDownload matches the fetcher's words for a server that is down or busy, and captures that server's host. Upstream's
// fetcher gives no typed reason, and its status is 400 whatever the cause.
var failedDownload = regexp.MustCompile(`^(?:error fetching deploy package: )?failed to download url from archive https?://([^/:\s]+)\S*: ` +
	`(?:(?:429|502|503|504)\b|.*(?:\b(?:dial|read) tcp\b|\bEOF$))`)

func storageIsDown(err error, storageHost string) bool {
	answer, answered := errors.AsType[*podclient.StatusError](err)
	if !answered {
		return false
	}
	found := failedDownload.FindStringSubmatch(answer.Message)
	return found != nil && (found[1] == storageHost || strings.HasPrefix(found[1], storageHost+".svc"))
}
