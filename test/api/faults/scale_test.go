package faults_test

import (
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
	"github.com/fission-mt/fission-mt/test/scale"
)

func TestOneDeniedTenantOfManyFailsAloneAndSaysWhy(t *testing.T) {
	cluster.NeedListsPerTenant(t)
	p := startPlane(t)
	var tenants []*tenant
	for range scale.Count(50, 12) {
		n := p.namespace("f")
		n.label()
		tenants = append(tenants, n)
	}
	for _, n := range tenants {
		n.awaitProvisioned()
		n.addPod()
	}

	denied, others := tenants[0], tenants[1:]
	p.stop(p.all()...)
	p.proxy.Set(func(r faults.Request) faults.Fault {
		return when(r.Namespace == denied.name && r.Resource != "namespaces" && r.Resource != "events", faults.Forbid)
	})
	p.start(p.all()...)
	for _, n := range others {
		n.assertServes("f")
	}

	assert.Equal(t, http.StatusNotFound, denied.call(t, "f").status)
	for _, conditionType := range []corev1.NamespaceConditionType{tenancy.ReadyCondition, "fission.io/router", "fission.io/buildermgr"} {
		condition := cluster.AwaitCondition(t, denied.name, conditionType, corev1.ConditionFalse)
		assert.Equal(t, "Failed", condition.Reason)
		assert.Regexp(t, "listing [a-z]+: .* forbidden: "+faults.Cause, condition.Message)
	}

	// A slow machine only makes the wait longer.
	failures := func(c require.TestingT) int { return p.record(c, p.router, denied.name).Parts[0].Failures }
	began, before := time.Now(), failures(t)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, failures(c), before) })
	require.Less(t, failures(t), 25)
	assert.GreaterOrEqual(t, failures(t), 12, "the router was ready only after 11")
	assert.Less(t, failures(t)-before, 2+int(time.Since(began)/(5*time.Second)), "by now the retries are seconds apart")
	assert.Len(t, denied.events("TenantFailed"), 1, "the retries add no Event")

	p.proxy.Set(nil)
	denied.awaitProvisioned()
	denied.assertServes("f")
}

func TestFormerTenantsWhoseConditionsAreStuckHoldUpNoNewOne(t *testing.T) {
	p := startPlane(t)
	leaving := map[string]*tenant{}
	for range 30 {
		n := p.namespace("f")
		n.label()
		leaving[n.name] = n
	}
	for name := range leaving {
		cluster.AwaitCondition(t, name, tenancy.ReadyCondition, corev1.ConditionTrue)
	}
	p.proxy.Set(func(r faults.Request) faults.Fault {
		return when(r.Account == "fission-router" && r.Resource == "namespaces" && leaving[r.Name] != nil, faults.Hold)
	})
	for _, n := range leaving {
		n.unlabel()
	}

	arriving := p.namespace("f")
	arriving.label()
	cluster.AwaitCondition(t, arriving.name, "fission.io/router", corev1.ConditionTrue)

	p.stop(p.router)
	p.proxy.Set(nil)
	p.start(p.router)
	for name := range leaving {
		cluster.AwaitNoCondition(t, name, "fission.io/router")
	}
}

func TestATenantLabelledWhileTheExecutorIsDownIsServedAsSoonAsItIsBack(t *testing.T) {
	cluster.NeedListsPerTenant(t)
	p := startPlane(t)
	p.stop(p.executor)
	n := p.namespace("f")
	n.label()
	assert.Contains(t, cluster.AwaitCondition(t, n.name, "fission.io/router", corev1.ConditionFalse).Message, "forbidden")
	p.start(p.executor)
	n.awaitProvisioned()
	n.addPod()
	n.assertServes("f")
}

func TestCyclesOfTheLabelLeakNothing(t *testing.T) {
	const namespaces = 10
	cyclesOfEach := scale.Count(20, 4)
	// Connections to the API server come and go.
	const spareGoroutines = 10
	p := startPlane(t)
	var tenants []*tenant
	for range namespaces {
		tenants = append(tenants, p.namespace("f"))
	}
	cycle := func(whileLabelled func(*tenant)) {
		for _, step := range []func(*tenant){
			(*tenant).label,
			func(n *tenant) { cluster.AwaitCondition(t, n.name, tenancy.ReadyCondition, corev1.ConditionTrue) },
			whileLabelled,
			(*tenant).unlabel,
			func(n *tenant) { cluster.AwaitNoCondition(t, n.name, tenancy.ReadyCondition) },
		} {
			for _, n := range tenants {
				step(n)
			}
		}
	}
	call := func(n *tenant) {
		n.awaitProvisioned()
		n.addPod()
		n.assertServes("f")
		assert.True(t, slices.ContainsFunc(p.series(t), func(series string) bool { return strings.Contains(series, n.name) }))
	}
	cluster.AwaitCondition(t, staticNamespace, tenancy.ReadyCondition, corev1.ConditionTrue)
	series := p.series(t)
	if cluster.WatchScope == tenancy.ClusterScope {
		// A shared watch stays once a tenant has needed it.
		cycle(call)
		for _, n := range tenants {
			n.awaitNothingLeft()
		}
	}
	watches, goroutines := p.proxy.Watches(), runtime.NumGoroutine()

	for range cyclesOfEach - 1 {
		cycle(func(*tenant) {})
	}
	cycle(call)
	for _, n := range tenants {
		n.awaitNothingLeft()
	}
	harness.Eventually(t, func(c *assert.CollectT) {
		// Each of the last cycle's pods has two servers, which last as long as the test.
		assert.LessOrEqual(c, runtime.NumGoroutine(), goroutines+2*namespaces+spareGoroutines)
		assert.Equal(c, watches, p.proxy.Watches())
		assert.Equal(c, series, p.series(c))
	})
}

// These get a series for each value of a fixed list, on its first use.
var boundedSeries = regexp.MustCompile(`^(#|fission_tenant_(transitions|retries|watch_errors)_total)`)

func (p *plane) series(t assert.TestingT) (all []string) {
	for _, component := range p.all() {
		for line := range strings.Lines(p.page(t, component, "/metrics").body) {
			if !boundedSeries.MatchString(line) {
				all = append(all, line[:strings.LastIndex(line, " ")])
			}
		}
	}
	return all
}
