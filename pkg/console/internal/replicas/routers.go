package replicas

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

// The router's internal listener, as the chart names it.
const (
	routerService = "router-internal"
	routerPort    = "internal"
)

// Routers are the replicas of the router. A public call passes no console, so nobody can tell a router during the call
// that its watch is behind.
type Routers struct {
	process   *process.Process
	namespace string
	transport http.RoundTripper
}

// NewRouters makes no request.
func NewRouters(p *process.Process, installNamespace string) *Routers {
	return &Routers{process: p, namespace: installNamespace, transport: invoke.Signer(p.Master, &http.Transport{DisableKeepAlives: true})}
}

// Await returns once every router shows the writes.
func (r *Routers) Await(ctx context.Context, await invoke.Await) error {
	body, err := json.Marshal(await)
	if err != nil {
		return err
	}
	all, err := addresses(ctx, r.process, r.namespace, routerService, routerPort)
	if err != nil {
		return err
	}
	var asks []func() error
	for _, address := range all {
		asks = append(asks, func() error { return r.ask(ctx, address, body) })
	}
	return reconcile.Parallel(asks...)
}

func (r *Routers) ask(ctx context.Context, address string, body []byte) error {
	response, err := post(ctx, r.transport, address, invoke.AwaitPath, body)
	if err != nil {
		return problem.Unreachable("a router", err)
	} else if response == nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	var awaited invoke.Awaited
	switch {
	case response.StatusCode != http.StatusOK, json.NewDecoder(response.Body).Decode(&awaited) != nil:
		return problem.Unreachable("a router", fmt.Errorf("%s answered %s", address, response.Status))
	case awaited.Refusal != "":
		return problem.New(http.StatusConflict, "the router refuses its route, which your operator can mend: %s", awaited.Refusal)
	case !awaited.Shown:
		return problem.New(http.StatusBadGateway, "a router is behind")
	default:
		return nil
	}
}
