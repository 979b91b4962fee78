package process

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const crowdSize = 300

// crowd is a manager with many tenants and a client's real rate limiter, on the fake clock of a synctest bubble.
type crowd struct {
	*tenancy.Manager
	t       *testing.T
	kube    *fake.Clientset
	limiter flowcontrol.RateLimiter
	errors  atomic.Int64
}

func newCrowd(t *testing.T, qps float32) *crowd {
	c := &crowd{t: t, kube: fake.NewSimpleClientset(), limiter: pace.NewRateLimiter(qps, int(qps)*5/2)}
	c.label("true")
	return c
}

func (c *crowd) label(managed string) {
	namespaces := c.kube.CoreV1().Namespaces()
	for i := range crowdSize {
		name := fmt.Sprint("team-", i)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{tenancy.ManagedLabel: managed}}}
		if _, err := namespaces.Update(c.t.Context(), namespace, metav1.UpdateOptions{}); err != nil {
			_, err = namespaces.Create(c.t.Context(), namespace, metav1.CreateOptions{})
			require.NoError(c.t, err)
		}
		// The fake's watches have a small buffer.
		synctest.Wait()
	}
}

func (c *crowd) run(subscriber tenancy.Subscriber) {
	// Lines of information have a level, and errors have none.
	log := funcr.New(func(_, line string) {
		if line[1:6] != "level" {
			c.errors.Add(1)
		}
	}, funcr.Options{})
	var err error
	c.Manager, err = tenancy.NewManager(tenancy.Config{}, c.kube, log, subscriber)
	require.NoError(c.t, err)
	var running sync.WaitGroup
	c.t.Cleanup(running.Wait)
	running.Go(func() { c.Run(c.t.Context()) })
	synctest.Wait()
}

func (c *crowd) request(ctx context.Context, count int) error {
	for range count {
		if err := c.limiter.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func TestWorkForAllTenantsAtOnceFailsNoneHoweverSlowTheClient(t *testing.T) {
	const requests = 30
	for _, qps := range []float32{200, 20} {
		synctest.Test(t, func(t *testing.T) {
			c := newCrowd(t, qps)
			var outdated sync.Map
			var done atomic.Int64
			work := func(ctx context.Context, tenant *tenancy.Tenant) error {
				if _, due := outdated.Load(tenant.Name()); !due {
					return nil
				}
				err := c.request(ctx, requests)
				if err == nil {
					outdated.Delete(tenant.Name())
					done.Add(1)
				}
				return err
			}
			for _, cause := range []struct {
				name  string
				start func()
			}{
				{"a restart", func() { c.run(tenancy.Subscriber{Part: "p", Add: work, Resync: work, Remove: work}) }},
				{"an edit of the profile", func() { c.ResyncAll() }},
				{"the periodic check", func() { time.Sleep(time.Minute) }},
				{"removal", func() { c.label("false") }},
				{"arrival", func() { c.label("true") }},
			} {
				done.Store(0)
				for i := range crowdSize {
					outdated.Store(fmt.Sprint("team-", i), true)
				}
				cause.start()
				// No request is wasted, so this is all the time that it takes.
				time.Sleep(time.Duration(crowdSize*requests/qps)*time.Second + time.Second)
				require.Zero(t, c.errors.Load(), "errors after %s at %v requests a second", cause.name, qps)
				require.EqualValues(t, crowdSize, done.Load(), "tenants done after %s at %v requests a second", cause.name, qps)
			}
		})
	}
}

func TestABystanderWaitsForNoneOfTheWorkThatAProfilesEditCauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, 200)
		var queues tenancy.Registry[*reconcile.Queue]
		var bystander *tenancy.Tenant
		var edited atomic.Bool
		var checks atomic.Int64
		started := make(chan error, 1)
		c.run(tenancy.Subscriber{Part: "p", Add: func(_ context.Context, tenant *tenancy.Tenant) error {
			if tenant.Name() == "team-0" {
				bystander = tenant
			}
			queue := reconcile.NewQueue(tenant, "Function", 4, func(ctx context.Context, name string) (time.Duration, error) {
				ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
				defer cancel()
				err := c.request(ctx, 5)
				if name == "cold" {
					started <- err
				}
				return 0, err
			})
			queue.Start()
			queues.Put(tenant, queue)
			return nil
		}, Resync: func(ctx context.Context, tenant *tenancy.Tenant) error {
			if tenant == bystander {
				checks.Add(1)
			}
			if tenant == bystander || !edited.Load() {
				return nil
			}
			queue, _ := queues.Get(tenant.Name())
			for _, name := range []string{"a", "b", "c", "d"} {
				queue.Add(name)
			}
			return c.request(ctx, 2)
		}})
		edited.Store(true)
		c.ResyncAll()
		time.Sleep(2 * time.Second)

		before := checks.Load()
		bystander.RequestResync()
		synctest.Wait()
		assert.Equal(t, before+1, checks.Load(), "a repair goes ahead of the edit")

		// The bubble's clock moves only by waits for slots and in the limiter.
		began := time.Now()
		queue, _ := queues.Get(bystander.Name())
		queue.Add("cold")
		synctest.Wait()
		ctx, done := bystander.Expedite(t.Context())
		require.NoError(t, c.request(ctx, 2))
		require.NoError(t, <-started)
		done()
		assert.Zero(t, time.Since(began), "the wait of a cold start")

		time.Sleep(time.Minute)
		assert.Zero(t, c.errors.Load())
	})
}
