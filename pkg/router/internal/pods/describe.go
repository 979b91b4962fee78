package pods

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

// describeTimeout outlasts a lost SYN, and an agent that has used up its share of the processor.
const describeTimeout = 5 * time.Second

// description is the outcome of one call to an agent. Its other fields are set before done is closed.
type description struct {
	done       chan struct{}
	credential *agentapi.Credential
	err        error
}

// describe returns the credential of the pod's runtime. Requests share one call to the agent, which goes on if they leave.
func (t *Tenant) describe(ctx context.Context, info *podInfo, pod podstatus.Endpoint) (*agentapi.Credential, error) {
	t.infos.mu.Lock()
	d := info.description
	isFirst := d == nil
	if isFirst {
		d = &description{done: make(chan struct{})}
		info.description = d
	}
	t.infos.mu.Unlock()

	ask := func(ctx context.Context) {
		defer close(d.done)
		d.credential, d.err = t.askAgent(ctx, pod)
		if d.err != nil {
			t.infos.mu.Lock()
			defer t.infos.mu.Unlock()
			info.description = nil
		}
	}
	if isFirst && !t.owner.Go(ask) {
		// The tenant has ended, so this fails at once.
		ask(t.owner.Context())
	}
	select {
	case <-d.done:
		return d.credential, d.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *Tenant) askAgent(ctx context.Context, pod podstatus.Endpoint) (*agentapi.Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	agent := podclient.Agent{
		Keys:    t.fleet.options.Master.Now().Tenant(hmac.ServiceFetcher, t.owner.Name(), t.owner.UID()),
		Pod:     pod.Pod,
		Address: net.JoinHostPort(hostOf(pod), strconv.Itoa(agentapi.Port)),
	}
	var described agentapi.Description
	switch err := agent.Call(ctx, agentapi.DescribePath, nil, &described); {
	case err == nil:
		return described.Credential, nil
	case errors.Is(err, podclient.ErrKeysDiffer), errors.Is(err, agentapi.ErrNotSealed):
		return nil, podhttp.ErrAgentUnproven
	default:
		// The cause is not wrapped, or a refused connection would pass for the runtime's.
		return nil, fmt.Errorf("%w: %s", podhttp.ErrAgentUnreachable, err.Error())
	}
}

func hostOf(pod podstatus.Endpoint) string {
	host, _, _ := net.SplitHostPort(pod.Address)
	return host
}
