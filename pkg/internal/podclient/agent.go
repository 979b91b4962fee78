package podclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

// ErrKeysDiffer says that whoever has the address could not open a call.
var ErrKeysDiffer = errors.New("the agent refused the call: its keys stem from another master key, or another pod has its address")

// Agent is the agent of one pod.
type Agent struct {
	// Keys are the tenant's, for the service "fetcher".
	Keys keys.Pair
	Pod  types.UID
	// Address is a host and a port.
	Address string
}

// AgentOf returns the agent of a pod that has an address.
func AgentOf(pod *corev1.Pod, tenantKeys keys.Pair) Agent {
	return Agent{Keys: tenantKeys, Pod: pod.UID, Address: net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(agentapi.Port))}
}

// Call makes one sealed call, and decodes its result unless that is nil. An [*agentapi.Error] says why the request cannot be
// carried out. After any other error, the agent has not been reached, or its answer was lost.
func (a Agent) Call(ctx context.Context, path string, request, result any) error {
	err := a.call(ctx, a.Keys.Current, path, request, result)
	if errors.Is(err, ErrKeysDiffer) && len(a.Keys.Old) > 0 {
		return a.call(ctx, a.Keys.Old, path, request, result)
	}
	return err
}

func (a Agent) call(ctx context.Context, key []byte, path string, request, result any) error {
	call, body, err := agentapi.NewPodKey(key, string(a.Pod)).NewCall(path, request)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+a.Address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header.Set(agentapi.SealHeader, call.Seal)
	response, err := transport.RoundTrip(post)
	if err != nil {
		return fmt.Errorf("calling the agent: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return call.ReadReply(response.Body, result)
	case http.StatusUnauthorized:
		return ErrKeysDiffer
	default:
		return fmt.Errorf("calling the agent: the answer has the status %d", response.StatusCode)
	}
}
