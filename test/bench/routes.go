package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// routesPerTenant stays within what one tenant may have.
	routesPerTenant = 500
	routePairs      = 5
)

func routeOwner(route int) string { return fmt.Sprint("routes-", route/routesPerTenant) }

// manyRoutes compares us with ourselves, in one scope, since both have the same warm path. The machine drifts by more
// than the difference, so short loads with and without the routes alternate.
func (c *cluster) manyRoutes(ctx context.Context, s settings) (figures, error) {
	if c.contender != contender(tenancy.ClusterScope) {
		return figures{}, nil
	}
	for route := 0; route < s.routes; route += routesPerTenant {
		if err := c.createTenant(ctx, routeOwner(route), true); err != nil {
			return nil, err
		}
	}
	if err := inParallel(ctx, s.routes, func(ctx context.Context, i int) error {
		return c.createRoute(ctx, routeOwner(i), fmt.Sprint("r", i), "f")
	}); err != nil {
		return nil, err
	}
	rates := map[bool][]float64{}
	for round := range 2 * routePairs {
		served := round%2 == 0
		if err := c.serveRoutes(ctx, s.routes, served); err != nil {
			return nil, err
		}
		rate, _, err := c.load(ctx, pathOf(c.callsNamespace(), "f0"), s.load/3)
		if err != nil {
			return nil, err
		}
		rates[served] = append(rates[served], rate)
	}
	fmt.Fprintf(os.Stderr, "  (beside the routes %.0f, without them %.0f)\n", rates[true], rates[false])
	return figures{rateInCrowd: median(rates[true]), rateAlone: median(rates[false])}, nil
}

// serveRoutes gives the routes' namespaces their label or takes it, and waits until the router has followed.
func (c *cluster) serveRoutes(ctx context.Context, routes int, served bool) error {
	for route := 0; route < routes; route += routesPerTenant {
		if err := c.setLabel(ctx, routeOwner(route), served); err != nil {
			return err
		}
	}
	want := http.StatusNotFound
	if served {
		want = http.StatusMethodNotAllowed
	}
	for route := range routes {
		path := pathOf(routeOwner(route), fmt.Sprint("r", route))
		if err := await(ctx, "the route "+path, 100*time.Millisecond, func(ctx context.Context) bool { return c.status(ctx, http.MethodDelete, path) == want }); err != nil {
			return err
		}
	}
	return settle(ctx, time.Second, longSettling)
}
