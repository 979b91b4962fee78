// Package podauth checks the token with which a function calls its tenant's other functions.
//
// A token is good only while its pod exists. So one that has leaked, or that a former member has kept, ends with the
// function's next deploy, or once the function is idle.
package podauth

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
)

const (
	// recheckInterval is how long a pod that the watch does not show is taken to exist.
	recheckInterval = 2 * time.Second
	lookUpTimeout   = 5 * time.Second
	// lookUpRate and lookUpBurst bound what one tenant's tokens cost the API server.
	lookUpRate    = 10
	lookUpBurst   = 50
	maxRemembered = 10_000
)

// ErrInvalid says that the token is not that of a pod which the tenant has now.
var ErrInvalid = errors.New("the token is not that of one of this tenant's running pods")

// Tenants is what the router knows of them.
type Tenants interface {
	Tenant(namespace string) (types.UID, bool)
	// Watches reports whether the router's watch shows the pod, which it does for those that take calls.
	Watches(namespace string, pod types.UID) bool
}

// Checker is safe for concurrent use.
type Checker struct {
	master  keys.Source
	tenants Tenants
	pods    func(namespace string) pods.PodReader

	// sightings holds a sighting by tenant and pod.
	sightings *lru.Cache
	lookUps   singleflight.Group

	mu sync.Mutex
	// rates holds a *rate.Limiter by tenant.
	rates *lru.Cache
}

// sighting is what the API server has said of a pod. One that is gone never comes back.
type sighting struct {
	exists bool
	at     time.Time
}

// New makes no request.
func New(master keys.Source, tenants Tenants, reader func(namespace string) pods.PodReader) *Checker {
	return &Checker{master: master, tenants: tenants, pods: reader, sightings: lru.New(maxRemembered), rates: lru.New(maxRemembered)}
}

// Check returns the UID of the tenant, if the token is good in it. Any error but [ErrInvalid] says that this is not known.
//
// It asks the API server only about a pod that the watch does not show: one that is loading its code, has only just
// got its first call, or is finishing its last.
func (c *Checker) Check(ctx context.Context, namespace, token string) (types.UID, error) {
	tenant, served := c.tenants.Tenant(namespace)
	pair := c.master.Now().Tenant(hmac.ServiceFetcher, namespace, tenant)
	caller, signed := agentapi.CallerOf(token, pair.Current, pair.Old)
	if !served || !signed {
		return "", ErrInvalid
	}
	if c.tenants.Watches(namespace, types.UID(caller.UID)) {
		return tenant, nil
	}
	key := string(tenant) + "/" + caller.Name + "/" + caller.UID
	cached, _ := c.sightings.Get(key)
	last, seen := cached.(sighting)
	if !seen || last.exists && time.Since(last.at) > recheckInterval {
		exists, err, _ := c.lookUps.Do(key, func() (any, error) { return c.lookUp(ctx, namespace, tenant, caller) })
		if err != nil && !seen {
			return "", err
		}
		// While the API server is away, its last word holds.
		last = sighting{exists: err != nil || exists == true, at: time.Now()}
		c.sightings.Add(key, last)
	}
	if !last.exists {
		return "", ErrInvalid
	}
	return tenant, nil
}

func (c *Checker) lookUp(ctx context.Context, namespace string, tenant types.UID, caller agentapi.Caller) (exists bool, _ error) {
	// Other calls may be waiting for the answer.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookUpTimeout)
	defer cancel()
	if err := c.rateOf(tenant).Wait(ctx); err != nil {
		return false, err
	}
	list, err := c.pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, caller.Name).String()})
	if err != nil {
		return false, err
	}
	return len(list.Items) == 1 && string(list.Items[0].UID) == caller.UID, nil
}

func (c *Checker) rateOf(tenant types.UID) *rate.Limiter {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, _ := c.rates.Get(tenant)
	limiter, known := cached.(*rate.Limiter)
	if !known {
		limiter = rate.NewLimiter(lookUpRate, lookUpBurst)
		c.rates.Add(tenant, limiter)
	}
	return limiter
}
