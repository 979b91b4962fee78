package console_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// outage is a way for a change to be interrupted at one of its writes.
type outage struct {
	name  string
	fault faults.Fault
	// fatal loses all later writes too, as when the replica dies.
	fatal bool
}

// rule interrupts the write at which the fuse blows, and names that in hit.
func (o outage) rule(fuse *faults.Fuse, hit *atomic.Value) faults.Rule {
	return func(r faults.Request) faults.Fault {
		if o.reaches(r) && fuse.Rule(r) != faults.None && (hit.CompareAndSwap(nil, r.String()) || o.fatal) {
			return o.fault
		}
		return faults.None
	}
}

// reaches leaves the tenant's lock to deaths. One that a fault has left held is like that of a replica which died.
func (o outage) reaches(r faults.Request) bool {
	return o.fatal || !strings.HasPrefix(r.Name, "fission-console-tenant-")
}

// One replica makes the change and meets the faults. Another leads, and gets no request to help it.
func TestAChangeIsWholeOrLeavesNothingWhicheverWriteFails(t *testing.T) {
	clock := newTimeline()
	leader := startReplica(t, clock.use)
	u := leader.user(t)
	faulty := startReplica(t, clock.use)
	u.at(faulty).await(http.StatusOK, "GET /functions")
	u.halfRestore()
	draft := with(function("f"), u.chosenRoute())
	// The replica outlives each subtest.
	test := t
	// settle returns what is stored once the leader has nothing more to do.
	settle := func(t *testing.T) []string {
		clock.runUntil(t, func(c *assert.CollectT) { u.assertIdle(c) })
		return u.stored(t)
	}

	for _, change := range []struct {
		request string
		body    any
		// decisive is the write after which the change is bound to take effect.
		decisive string
	}{
		{"POST /functions", draft, "POST packages"},
		{"PUT /functions/f/code", object{"code": "new", "route": "/" + u.namespace + "/new"}, "POST packages"},
		{"DELETE /functions/f", nil, "DELETE functions/f"},
	} {
		t.Run(strings.Fields(change.request)[0], func(t *testing.T) {
			deploys := change.body != nil
			reset := func() []string {
				u.do("DELETE /functions/f", nil)
				if change.request != "POST /functions" {
					u.expect(http.StatusCreated, "POST /functions", draft)
					u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
				}
				u.awaitUnlocked()
				return settle(t)
			}
			before := reset()
			withLock, withoutLock := faults.NewRecorder(), faults.NewRecorder()
			faulty.proxy.Set(func(r faults.Request) faults.Fault {
				if (outage{}).reaches(r) {
					withoutLock.Rule(r)
				}
				return withLock.Rule(r)
			})
			require.Less(t, u.at(faulty).do(change.request, change.body).status, http.StatusMultipleChoices)
			after := u.stored(t)
			require.Equal(t, after, settle(t), "a change that meets no fault leaves the leader only a stand-in to delete")
			require.Subset(t, after, []string{"environments/nodejs-env", "packages/restored-pkg", "httptriggers/restored-route", "timetriggers/nightly"})
			require.Contains(t, withLock.Steps(), change.decisive)
			reset()

			for _, o := range []outage{{"a death", faults.Drop, true}, {"a refusal", faults.Unavailable, false}, {"a lost answer", faults.DropAnswer, false}} {
				clean, request := withoutLock, change.request
				if o.fatal {
					clean = withLock
				}
				if o.fatal && deploys {
					request += "?wait=false"
				}
				for step, fuse := range clean.Fuses() {
					if o.fault == faults.Unavailable && deploys && step > slices.Index(clean.Steps(), change.decisive) {
						// From here on, deaths show that a missing write is made later, and lost answers that the replica tries again.
						break
					}
					var hit atomic.Value
					faulty.proxy.Set(o.rule(fuse, &hit))
					got := u.at(faulty).do(request, change.body)
					harness.Eventually(t, func(c *assert.CollectT) { assert.NotNil(c, hit.Load(), "%s at step %d: %s", o.name, step, got.body) })
					what := fmt.Sprintf("%s at step %d, %v: %s", o.name, step, hit.Load(), got.body)
					if o.fatal {
						client.CloseIdleConnections()
						faulty.stop()
						if f := u.do("GET /functions/f", nil); f.status != http.StatusNotFound {
							assert.Regexp(t, `"code":"(new|def main)`, f.body, what)
						}
						harness.Eventually(t, func(c *assert.CollectT) {
							clock.Step(10 * time.Second)
							assert.NotRegexp(c, "queued|loading", u.releases("f"), what)
						})
					} else {
						u.awaitUnlocked()
					}

					// A race for the lock with the leader can repeat the first write, so go by the steps that were taken.
					taken := slices.Contains(fuse.Steps(), change.decisive)
					unanswered := !taken && hit.Load() == change.decisive && o.fault == faults.DropAnswer
					if taken || unanswered && deploys {
						assert.Less(t, got.status, http.StatusMultipleChoices, what)
					} else {
						assert.Equal(t, http.StatusBadGateway, got.status, what)
					}
					if taken || unanswered {
						require.Equal(t, after, settle(t), what)
						reset()
					} else {
						if !o.fatal {
							assert.Equal(t, before, u.stored(t), "at once, after %s", what)
						}
						require.Equal(t, before, settle(t), what)
					}
					if o.fatal {
						faulty.proxy.Set(nil)
						faulty.start(test)
						u.at(faulty).await(http.StatusOK, "GET /functions")
					}
				}
			}
		})
	}
}

func TestEachPartIsOwnedByTheFunctionsThatUseIt(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	u.expect(http.StatusCreated, "POST /functions", with(function("g"), u.chosenRoute()))
	u.expect(http.StatusOK, "PUT /functions/g/code", object{"code": "new"})
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "g"))
	u.expect(http.StatusOK, "PUT /timetriggers/t", object{"functionName": "f"})
	assert.Equal(t, []string{
		"functions/f runs f-pkg", "functions/g runs g-pkg-new", "environments/python-env", "packages/f-pkg of f", "packages/g-pkg of g", "packages/g-pkg-new of g",
		"httptriggers/f-route of f", "httptriggers/g-route of g", "timetriggers/t of f", "lock /chosen",
	}, u.stored(t))
}

func TestDeletingATimeTriggerTakesNoLock(t *testing.T) {
	r := startReplica(t, newTimeline().use)
	u := r.user(t)
	u.create("f")
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	u.awaitUnlocked()
	clean := faults.NewRecorder()
	r.proxy.Set(func(request faults.Request) faults.Fault {
		if request.Name == "fission-mt-console" {
			return faults.None
		}
		return clean.Rule(request)
	})
	u.expect(http.StatusOK, "DELETE /timetriggers/t", nil)
	assert.Equal(t, []string{"DELETE timetriggers/t"}, clean.Steps())
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestADeployThatArrivesAfterItWasGivenUpFindsItsPackage(t *testing.T) {
	clock := newTimeline()
	delayed := make(chan []byte, 1)
	u := startReplica(t, clock.use, func(r *replica) {
		r.Config.Kube.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				if request.Method != http.MethodPatch || !strings.HasSuffix(request.URL.Path, "/functions/f") {
					return next.RoundTrip(request)
				}
				patch, _ := io.ReadAll(request.Body)
				select {
				case delayed <- patch:
				default:
				}
				return nil, io.ErrUnexpectedEOF
			})
		})
	}).user(t)
	u.create("f")
	u.expect(http.StatusAccepted, "PUT /functions/f/code?wait=false", object{"code": "late"})
	commit := <-delayed
	assert.Equal(t, hello, u.expect(http.StatusOK, "GET /functions/f", nil)["code"])

	clock.Step(20 * time.Second)
	u.refused(http.StatusNotFound, "no function", "DELETE /functions/other", nil)
	require.Equal(t, "2 loading, 1 live 100", u.releases("f"), "the cleanup of another change spares it")
	u.patchObject("functions", "f", string(commit))
	clock.runUntil(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{
			"functions/f runs f-pkg-new", "environments/python-env", "packages/f-pkg of f", "packages/f-pkg-new of f", "httptriggers/f-route of f",
		}, u.stored(c))
	})
	assert.Equal(t, "2 live 100, 1 ready", u.releases("f"))
	assert.Equal(t, "late", u.expect(http.StatusOK, "GET /functions/f", nil)["code"])
}

func TestAFunctionThatTookTheNameDuringACreateIsSpared(t *testing.T) {
	u := startReplica(t).user(t)
	load := u.hold("f", 1)
	creating := u.later("POST /functions", function("f"))
	load.await(1)
	u.createWithKubectl("f", "own", "python-env")
	load.accept()
	got := <-creating
	assert.Equal(t, http.StatusConflict, got.status)
	assert.Contains(t, got.body, "is taken")
	assert.Equal(t, []string{"functions/f runs own", "environments/python-env"}, u.stored(t))
}

func (u *user) createWithKubectl(name, pkg, environment string) {
	_, err := cluster.Fission.CoreV1().Functions(u.namespace).Create(u.t.Context(), &fv1.Function{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fv1.FunctionSpec{
		Environment: fv1.EnvironmentReference{Namespace: u.namespace, Name: environment},
		Package:     fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Namespace: u.namespace, Name: pkg}},
		InvokeStrategy: fv1.InvokeStrategy{
			StrategyType: fv1.StrategyTypeExecution, ExecutionStrategy: fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypePoolmgr},
		},
	}}, metav1.CreateOptions{})
	require.NoError(u.t, err)
}

func TestATTLAndNewSettingsOutlastARestart(t *testing.T) {
	clock := newTimeline()
	first := startReplica(t, clock.use)
	expiring, staying := first.user(t), first.user(t)
	staying.expect(http.StatusCreated, "POST /functions", with(function("f"), object{"ttl": "3650d"}))
	expiring.expect(http.StatusCreated, "POST /functions", with(with(function("f"), expiring.chosenRoute()), object{"ttl": "10m"}))
	expiring.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	whole := expiring.stored(t)
	require.Len(t, whole, 6)
	first.stop()

	clock.Step(9 * time.Minute)
	startReplica(t, clock.use, func(r *replica) {
		r.cfg.Languages = `{"python": {"image": "python:next"}}`
		r.cfg.QuotaPods = "7"
	})
	for _, u := range []*user{expiring, staying} {
		harness.Eventually(t, func(c *assert.CollectT) {
			env, err := cluster.Fission.CoreV1().Environments(u.namespace).Get(t.Context(), "python-env", metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, "python:next", env.Spec.Runtime.Image)
			namespace, err := cluster.Kube.CoreV1().Namespaces().Get(t.Context(), u.namespace, metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, "pods=7", namespace.Annotations["fission.io/quota"])
		})
	}
	assert.Equal(t, whole, expiring.stored(t))
	clock.runUntil(t, func(c *assert.CollectT) { assert.Empty(c, expiring.stored(c)) })
	assert.Contains(t, staying.stored(t), "functions/f runs f-pkg")
}
