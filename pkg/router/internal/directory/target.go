package directory

import (
	"context"
	"math/rand/v2"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
)

// Target is where a trigger that is served leads.
type Target struct {
	tenantContext context.Context
	trigger       string
	account       *proxy.Account
	claimant      *routeclaim.Claimant
	area          routeclaim.Area
	keepPrefix    bool
	confined      bool
	cors          *cors.Policy
	requests      *metrics.Requests

	shares []share
	total  int64
}

// share takes the draws below its limit that no earlier one took.
type share struct {
	backend proxy.Backend
	limit   int64
}

func (t *Target) add(weight int, backend proxy.Backend) {
	t.total += int64(weight)
	t.shares = append(t.shares, share{backend: backend, limit: t.total})
}

// Invocation draws the function for a request. It is given the whole path, and what follows the matched part.
func (t *Target) Invocation(path, rest string, onTenantHost bool) proxy.Invocation {
	invocation := proxy.Invocation{Account: t.account, TenantContext: t.tenantContext, Subpath: rest, CORS: t.cors, Requests: t.requests}
	invocation.Trigger = records.TriggerHTTP
	invocation.TriggerName = t.trigger
	if t.keepPrefix {
		invocation.Subpath = path[1:]
	}
	switch {
	case t.confined && onTenantHost:
		invocation.Confinement = proxy.ConfinedToHost
	case t.confined:
		invocation.Confinement = proxy.ConfinedToPath
	}
	draw := rand.Int64N(t.total) //nolint:gosec // Splits traffic; guards nothing.
	for _, s := range t.shares {
		if draw < s.limit {
			invocation.Backend = s.backend
			break
		}
	}
	return invocation
}

// CORS is nil if the function answers for itself.
func (t *Target) CORS() *cors.Policy { return t.cors }

func (t *Target) release() {
	t.requests.Release()
	for _, s := range t.shares {
		s.backend.Calls.Release()
	}
}
