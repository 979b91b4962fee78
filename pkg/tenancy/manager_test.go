package tenancy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/fission-mt/fission-mt/internal/informer"
)

var errBroken = errors.New("broken")

func failWhile(broken *atomic.Bool) func(context.Context, *Tenant) error {
	broken.Store(true)
	return func(context.Context, *Tenant) error {
		if broken.Load() {
			return errBroken
		}
		return nil
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	_, err := NewManager(Config{RemovalStrategy: "burn", StaticNamespaces: []string{"Team_A"}}, fake.NewSimpleClientset(), logr.Discard())
	require.ErrorContains(t, err, `removal strategy "burn"`)
	require.ErrorContains(t, err, `static namespace "Team_A"`)

	_, err = NewManager(Config{}, fake.NewSimpleClientset(), logr.Discard(), Subscriber{Part: "x"}, Subscriber{Part: "x"})
	require.ErrorContains(t, err, `two subscribers are named "x"`)
}

func TestOnlyFailedPartsAreRetriedAtMost30SecondsApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts journal[time.Time]
		var adds, checks journal[types.UID]
		var broken atomic.Bool
		fail := failWhile(&broken)
		w := newWorld(t).run(Config{},
			Subscriber{Part: "good", Add: noting(&adds), Resync: noting(&checks)},
			Subscriber{Part: "bad", Add: func(ctx context.Context, t *Tenant) error {
				attempts.add(time.Now())
				return fail(ctx, t)
			}})
		w.create("a")
		pass(10 * time.Minute)

		times, want := attempts.all(), 5*time.Millisecond
		for i := 1; i < len(times); i++ {
			require.Equal(t, want, times[i].Sub(times[i-1]), "pause %d", i)
			want = min(2*want, 30*time.Second)
		}
		assert.Len(t, adds.all(), 1)
		assert.Len(t, checks.all(), 10, "the sound part is checked each minute, and no more")
		record, _ := w.Get("a")
		assert.Equal(t, []Part{
			{Name: "good", Phase: PhaseActive},
			{Name: "bad", Phase: PhaseFailed, LastError: "broken", Failures: len(times)},
		}, record.Parts)

		broken.Store(false)
		pass(30 * time.Second)
		assert.Equal(t, PhaseActive, w.phase("a"))
	})
}

func TestChecksComeEach60SecondsAndAreSpread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tenants = 300
		type check struct {
			namespace string
			at        time.Duration
		}
		var checks journal[check]
		w, began := newWorld(t), time.Now()
		for i := range tenants {
			w.create(fmt.Sprint("team-", i))
		}
		w.run(Config{}, Subscriber{Part: "p", Resync: func(_ context.Context, t *Tenant) error {
			checks.add(check{t.Name(), time.Since(began)})
			return nil
		}})
		requests, lines := len(w.kube.Actions()), len(w.logs.all())
		pass(3 * time.Minute)

		require.Len(t, checks.all(), 3*tenants)
		last, perTenSeconds := map[string]time.Duration{}, map[time.Duration]int{}
		for _, c := range checks.all() {
			if before, seen := last[c.namespace]; seen {
				require.Equal(t, time.Minute, c.at-before)
			}
			last[c.namespace] = c.at
			perTenSeconds[c.at.Truncate(10*time.Second)]++
		}
		for window, count := range perTenSeconds {
			assert.Less(t, count, tenants/4, "checks from %v on", window)
		}
		assert.Len(t, w.kube.Actions(), requests, "idle tenants cause no request")
		assert.Len(t, w.logs.all(), lines, "idle tenants cause no log line")
	})
}

func TestLabelsAndAnnotationsCauseAResync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen journal[string]
		w := newWorld(t)
		w.create("a")
		w.run(Config{}, Subscriber{Part: "p", Resync: func(_ context.Context, t *Tenant) error {
			seen.add(t.Namespace().Labels["other"] + "/" + t.Namespace().Annotations["size"])
			return nil
		}})
		w.edit("a", func(namespace *corev1.Namespace) { namespace.Finalizers = []string{"example.test/neither"} })
		synctest.Wait()
		w.edit("a", func(namespace *corev1.Namespace) { namespace.Labels["other"] = "label" })
		synctest.Wait()
		w.edit("a", func(namespace *corev1.Namespace) { namespace.Annotations = map[string]string{"size": "large"} })
		synctest.Wait()
		assert.Equal(t, []string{"label/", "label/large"}, seen.all())
	})
}

func TestNothingStartsBeforeAllTenantsAreKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		var adds, removals journal[types.UID]
		down.Store(true)
		w := newWorld(t)
		w.kube.PrependReactor("list", "namespaces", func(action clienttesting.Action) (bool, runtime.Object, error) {
			byLabel := !action.(clienttesting.ListAction).GetListRestrictions().Labels.Empty()
			return byLabel && down.Load(), nil, errBroken
		})
		uids := []types.UID{w.create("static"), w.create("labelled")}
		w.run(Config{StaticNamespaces: []string{"static", "absent"}}, Subscriber{Part: "p", Add: noting(&adds), Remove: noting(&removals)})
		w.Sweep("labelled")
		pass(time.Hour)
		assert.False(t, w.ready())
		assert.Empty(t, adds.all())
		assert.NotEmpty(t, w.logged("cannot follow the namespaces"))

		down.Store(false)
		pass(2 * informer.MaxRelistDelay)
		assert.True(t, w.ready())
		assert.ElementsMatch(t, uids, adds.all())
		assert.Empty(t, removals.all())
	})
}

func TestABrokenOrSlowTenantHoldsNobodyBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.create("broken")
		w.create("hanging")
		w.run(Config{}, Subscriber{Part: "p", Add: func(ctx context.Context, t *Tenant) error {
			switch t.Name() {
			case "broken":
				panic("no")
			case "hanging":
				<-ctx.Done()
			}
			return ctx.Err()
		}})
		w.create("sound")
		assert.Equal(t, PhaseActive, w.phase("sound"))
		assert.Equal(t, map[Phase]int{PhaseActive: 1, PhaseFailed: 1, PhaseRegistering: 1}, w.Summary())
		assert.False(t, w.ready(), "one tenant has not had its first attempt")

		pass(callTimeout)
		assert.True(t, w.ready())
		w.label("hanging", false)
		pass(time.Second)
		assert.Equal(t, PhaseRemoved, w.phase("hanging"), "removal cuts a call short")
	})
}

func TestReadinessWaitsOutAPassingFailureButNotALastingOne(t *testing.T) {
	for _, passes := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var broken atomic.Bool
			w := newWorld(t)
			w.create("a")
			w.run(Config{}, Subscriber{Part: "p", Add: failWhile(&broken)})
			pass(2 * time.Second)
			assert.False(t, w.ready())

			broken.Store(!passes)
			pass(time.Second)
			assert.Equal(t, passes, w.ready())
			pass(3 * time.Second)
			assert.True(t, w.ready())
		})
	}
}

func TestAnOutageThatFailsManyTenantsHoldsReadinessBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var over atomic.Bool
		w := newWorld(t)
		for _, name := range []string{"a", "b", "unlucky"} {
			w.create(name)
		}
		w.run(Config{}, Subscriber{Part: "p", Add: func(_ context.Context, t *Tenant) error {
			if over.Load() && t.Name() != "unlucky" {
				return nil
			}
			return apierrors.NewServiceUnavailable("outage")
		}})
		pass(5 * time.Minute)
		assert.False(t, w.ready())
		over.Store(true)
		pass(retryBackoff.Max)
		assert.True(t, w.ready())
	})
}

func TestAnotherComponentsSuccessCutsABackOffShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var broken atomic.Bool
		w := newWorld(t).run(Config{}, Subscriber{Part: "p", Add: failWhile(&broken)})
		w.create("a")
		pass(time.Minute)
		broken.Store(false)
		report := func(reason string) {
			w.edit("a", func(namespace *corev1.Namespace) {
				namespace.Status.Conditions = []corev1.NamespaceCondition{condition("fission.io/executor", reason, "")}
			})
		}
		report(reasonFailed)
		assert.Equal(t, PhaseFailed, w.phase("a"))
		report(reasonActive)
		assert.Equal(t, PhaseActive, w.phase("a"))
	})
}

func TestLogsAndMetricsTellATenantsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var broken atomic.Bool
		w := newWorld(t).run(Config{}, Subscriber{Part: "good"}, Subscriber{Part: "bad", Add: failWhile(&broken)})
		w.create("a")
		pass(time.Second)
		broken.Store(false)
		pass(time.Second)
		w.label("a", false)
		require.Equal(t, PhaseRemoved, w.phase("a"))

		lines := w.logs.all()
		require.Len(t, lines, 6)
		for i, want := range []string{
			`"msg":"namespace changed phase","namespace":"a","part":"","from":"discovered","to":"registering","error":""`,
			`"msg":"namespace failed","error":"broken","namespace":"a","part":"bad","from":"registering","to":"failed"}`,
			`"msg":"resync succeeded","namespace":"a","part":"bad","from":"failed","to":"active"`,
			`"msg":"registered namespace","namespace":"a","part":"","from":"failed","to":"active"`,
			`"from":"active","to":"deregistering"`,
			`"msg":"deregistered namespace","namespace":"a","part":"","from":"deregistering","to":"removed"`,
		} {
			assert.Contains(t, lines[i], want)
		}
		assert.NoError(t, testutil.CollectAndCompare(w.Metrics(), strings.NewReader(`
# HELP fission_tenant_retries_total Repeated calls of a part that failed.
# TYPE fission_tenant_retries_total counter
fission_tenant_retries_total{part="bad"} 8
`), "fission_tenant_retries_total"))
		assert.Equal(t, 5, testutil.CollectAndCount(w.Metrics(), "fission_tenant_transitions_total"))
	})
}

func TestAFailedRemovalIsRetriedButKeepsNoReturningTenantOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var broken atomic.Bool
		var purges journal[types.UID]
		w := newWorld(t)
		w.create("a")
		w.create("b")
		w.run(Config{}, Subscriber{Part: "good", Remove: noting(&purges)}, Subscriber{Part: "bad", Remove: failWhile(&broken)})
		w.label("a", false)
		w.label("b", false)
		pass(time.Hour)
		record, _ := w.Get("a")
		assert.Equal(t, PhaseFailed, record.Phase)
		assert.True(t, record.Leaving)
		assert.Len(t, purges.all(), 2)

		w.label("b", true)
		assert.Equal(t, PhaseActive, w.phase("b"))
		broken.Store(false)
		pass(retryBackoff.Max)
		assert.Equal(t, PhaseRemoved, w.phase("a"))
	})
}

func TestTheEndOfTheProcessRemovesNoTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var removals, purges journal[types.UID]
		w := newWorld(t)
		w.create("a")
		w.run(Config{}, Subscriber{Part: "p", Remove: noting(&removals), Add: func(_ context.Context, t *Tenant) error {
			t.Defer(func() { purges.add(t.UID()) })
			return nil
		}})
		w.stop()
		assert.Len(t, purges.all(), 1)

		// A step that was handed out just before the end.
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		w.step(ended, "a")
		assert.Empty(t, removals.all())
		assert.Empty(t, w.logged("deregister"))
	})
}
