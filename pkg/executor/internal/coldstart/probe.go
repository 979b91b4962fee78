package coldstart

import (
	"context"
	"net"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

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
			connection, err := (&net.Dialer{Timeout: s.Timings.ProbeTimeout}).DialContext(ctx, "tcp", podstatus.Address(p.Pod))
			if err == nil {
				_ = connection.Close()
			} else if ctx.Err() == nil {
				s.Tenant.Do(func() { s.Store.Pods.Discard(uid, time.Now()) })
			}
		})
	}
}
