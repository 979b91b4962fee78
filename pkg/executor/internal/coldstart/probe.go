package coldstart

import (
	"context"
	"net"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// probe discards the pods that a router could not connect to, if we cannot either: the kubelet would take seconds to
// tell. Those of container functions are left to it, since they are as good after a restart.
func (s *Starter) probe(ctx context.Context, failed []types.UID) {
	var probes sync.WaitGroup
	defer probes.Wait()
	for _, uid := range failed {
		p, exists := s.Store.Pods.Get(uid)
		if !exists || !p.Serves() || p.Labels[fv1.EXECUTOR_TYPE] == string(fv1.ExecutorTypeContainer) {
			continue
		}
		probes.Go(func() {
			switch listens := s.listens(ctx, p); {
			case ctx.Err() != nil:
			case !listens:
				s.Tenant.Do(func() { s.Store.Pods.Discard(uid, time.Now()) })
			case s.isStranger(ctx, p):
				// It is drained, since other routers may still have calls on a pod whose key has merely been withdrawn.
				s.Tenant.Do(func() { s.Store.Pods.MarkStuck(uid, time.Now()) })
			}
		})
	}
}

func (s *Starter) listens(ctx context.Context, p podstate.Pod) bool {
	connection, err := (&net.Dialer{Timeout: s.Timings.ProbeTimeout}).DialContext(ctx, "tcp", podstatus.Address(p.Pod))
	if err == nil {
		_ = connection.Close()
	}
	return err == nil
}

// isStranger reports whether something answers at the pod's address that cannot show that it is the pod. If its node is
// lost, Kubernetes takes most of a minute to say so.
func (s *Starter) isStranger(ctx context.Context, p podstate.Pod) bool {
	if !podstatus.HasAgent(p.Pod) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, s.Timings.ProbeTimeout)
	defer cancel()
	err := s.agentOf(p.Pod).Call(ctx, agentapi.DescribePath, nil, nil)
	return err != nil && ctx.Err() == nil
}
