package coldstart

import (
	"context"
	"errors"

	"github.com/fission/fission/pkg/auth/hmac"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

// loadShared is [Starter.startPod] for an infinite environment. Its one pod is not claimed: it stays in the pool, and
// gets an annotation for each function that is loaded into it.
func (s *Starter) loadShared(ctx context.Context, r revision.Revision, shared podstate.Pod) *problem.Problem {
	inputs := s.readInputs(ctx, r)
	defer inputs.release()
	request, failed := inputs.wait()
	if failed != nil {
		return failed
	}
	// The agent skips a name that it has downloaded before, whatever is in it.
	request.Filename = string(r.Function.UID) + "-" + r.ID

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

// specialize has the pod's agent load a function.
func (s *Starter) specialize(ctx context.Context, pod *corev1.Pod, request *agentapi.SpecializeRequest) error {
	err := s.agentOf(pod).Call(ctx, agentapi.SpecializePath, request, nil)
	switch {
	case err == nil:
		s.Metrics.StartSucceeded()
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}

func (s *Starter) agentOf(pod *corev1.Pod) podclient.Agent {
	return podclient.AgentOf(pod, s.Master.Now().Tenant(hmac.ServiceFetcher, s.Tenant.Name(), s.Tenant.UID()))
}

// isPodFault reports whether the agent failed before it looked at the function: it was unreachable, or has other keys.
func isPodFault(err error) bool {
	_, answered := errors.AsType[*agentapi.Error](err)
	return !answered
}
