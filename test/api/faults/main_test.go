// Package faults_test runs the components together against a real API server, behind a proxy that fails their
// requests on cue. That lets it stop them at each exact step; the soak test does so at random, with real pods.
package faults_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/buildermgr"
	"github.com/fission-mt/fission-mt/pkg/executor"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/router"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

const (
	staticNamespace = "default"
	executorAccount = "fission-executor"
)

var cluster = harness.Cluster{HelmArgs: []string{"--set=console.demo=true"}}

var podSettings = role.Pods{Agent: role.Agent{Image: "agent"}}

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// plane is a control plane with one replica of each role.
type plane struct {
	t                            *testing.T
	proxy                        *harness.Proxy
	executor, router, buildermgr *component
	routerURL                    string
	// routerConfig may be changed while the router is stopped.
	routerConfig *router.Config
	client       *http.Client
}

type component struct {
	*harness.Replica
	run  func(context.Context, role.Config) error
	stop func()
}

func startPlane(t *testing.T, configure ...func(*executor.Config)) *plane {
	p := &plane{t: t, proxy: cluster.Proxy(t), client: &http.Client{Timeout: harness.Timeout, Transport: &http.Transport{DisableKeepAlives: true}}}

	executorConfig := executor.Config{Addr: harness.FreeAddress(t), Components: []string{"router", "buildermgr"}, Pods: podSettings}
	// These delays keep the status out of the stock CLI's way, and no CLI runs here.
	executorConfig.Timings = executor.Timings{StatusDelay: 100 * time.Millisecond, ReadyDelay: 200 * time.Millisecond}
	for _, change := range configure {
		change(&executorConfig)
	}
	routerConfig := defaults[router.Config](t)
	routerConfig.PublicAddr, routerConfig.InternalAddr = harness.FreeAddress(t), harness.FreeAddress(t)
	routerConfig.ExecutorURL = "http://" + executorConfig.Addr
	p.routerURL = "http://" + routerConfig.PublicAddr
	p.routerConfig = &routerConfig
	builderConfig := defaults[buildermgr.Config](t)
	builderConfig.Pods = podSettings
	builderConfig.StorageURL = "http://" + harness.FreeAddress(t)

	p.executor = p.component("executor", func(ctx context.Context, common role.Config) error { return executor.Run(ctx, common, executorConfig) })
	p.router = p.component("router", func(ctx context.Context, common role.Config) error { return router.Run(ctx, common, routerConfig) })
	p.buildermgr = p.component("buildermgr", func(ctx context.Context, common role.Config) error { return buildermgr.Run(ctx, common, builderConfig) })
	p.start(p.all()...)
	t.Cleanup(p.shutDown)
	return p
}

// quickTakeOver is for tests that wait for a pod to be retired, and have no call under way on it. With such a call,
// a router on a busy machine might report it too late.
func quickTakeOver(config *executor.Config) { config.Timings.TakeOver = time.Second }

// shutDown may be called again.
func (p *plane) shutDown() {
	// So that the Leases are handed over.
	p.proxy.Set(nil)
	p.stop(p.all()...)
}

func defaults[Config any](t *testing.T) Config {
	config, err := env.ParseAsWithOptions[Config](env.Options{Environment: map[string]string{}})
	require.NoError(t, err)
	return config
}

func (p *plane) all() []*component { return []*component{p.executor, p.router, p.buildermgr} }

func (p *plane) component(name string, run func(context.Context, role.Config) error) *component {
	replica := cluster.Replica(p.t, name)
	replica.Config.MetricsAddr = harness.FreeAddress(p.t)
	replica.Config.Tenancy.StaticNamespaces = []string{staticNamespace}
	p.proxy.Intercept(replica)
	return &component{Replica: replica, run: run}
}

// start returns once the components are ready.
func (p *plane) start(components ...*component) {
	for _, c := range components {
		c.stop = c.Run(p.t, c.run)
	}
	for _, c := range components {
		p.awaitReadiness(c, http.StatusOK)
	}
}

func (p *plane) awaitReadiness(c *component, status int) {
	harness.Eventually(p.t, func(collect *assert.CollectT) { assert.Equal(collect, status, p.page(collect, c, "/readyz").status) })
}

func (p *plane) stop(components ...*component) {
	var stopping sync.WaitGroup
	defer stopping.Wait()
	for _, c := range components {
		stopping.Go(c.stop)
	}
}

// killExecutor lets it make no last request, not even to hand over its lease. It then ends all faults.
func (p *plane) killExecutor() {
	p.proxy.Set(func(r faults.Request) faults.Fault { return when(r.Account == executorAccount, faults.Drop) })
	p.executor.stop()
	p.proxy.Set(nil)
}

// holdRequests cuts the watches that match, and holds all requests that match until the next rule is set.
func (p *plane) holdRequests(matches func(faults.Request) bool) {
	p.proxy.Set(func(r faults.Request) faults.Fault { return when(matches(r), faults.Hold) })
	p.proxy.CutWatches(matches)
}

func when(condition bool, fault faults.Fault) faults.Fault {
	if condition {
		return fault
	}
	return faults.None
}

type answer struct {
	status int
	body   string
}

// get gives the status 0 to a request that got no answer.
func (p *plane) get(t assert.TestingT, url string) answer {
	response, err := p.client.Get(url)
	if !assert.NoError(t, err) {
		return answer{}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	return answer{response.StatusCode, string(body)}
}

// page gets a path of the component's metrics listener.
func (p *plane) page(t assert.TestingT, c *component, path string) answer {
	return p.get(t, "http://"+c.Config.MetricsAddr+path)
}

// record returns what the component shows of a namespace at /tenants, or nothing.
func (p *plane) record(t require.TestingT, c *component, namespace string) tenancy.Record {
	var records []tenancy.Record
	require.NoError(t, json.Unmarshal([]byte(p.page(t, c, "/tenants").body), &records))
	for _, record := range records {
		if record.Namespace == namespace {
			return record
		}
	}
	return tenancy.Record{}
}
