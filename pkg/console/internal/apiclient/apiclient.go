// Package apiclient shares the rate of the console's API clients among those whom it works for. No account gets
// more than a fifth of it, and when it is used up, the account that has asked least goes first.
package apiclient

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/lru"

	"github.com/fission-mt/fission-mt/pkg/console/internal/fairqueue"
)

const (
	// accountsPerClient is how many accounts in full use take all of a client's rate and burst.
	accountsPerClient = 5
	maxAccounts       = 4096
)

type accountKey struct{}

// Charge returns a context whose requests count against the account. Those of any other context are the
// console's own.
func Charge(ctx context.Context, account string) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

// Clients each have a rate of their own, so that no flood of reads keeps a lock from being released.
type Clients struct {
	Kube    kubernetes.Interface
	Fission versioned.Interface
	Leases  coordinationv1.CoordinationV1Interface
}

// New connects to nothing yet.
func New(config *rest.Config) (clients Clients, err error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return meteredTransport{next} })
	builtIn := rest.CopyConfig(config)
	builtIn.ContentType = runtime.ContentTypeProtobuf
	var errs [3]error
	clients.Kube, errs[0] = kubernetes.NewForConfig(fair(builtIn))
	clients.Fission, errs[1] = versioned.NewForConfig(fair(config))
	clients.Leases, errs[2] = coordinationv1.NewForConfig(fair(builtIn))
	return clients, errors.Join(errs[:]...)
}

// fair returns the configuration for one client. It leaves one without a rate as it is.
func fair(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	if config.QPS > 0 {
		config.RateLimiter = &limiter{
			RateLimiter: flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst),
			queue:       fairqueue.New(fairqueue.Limits{Slots: 1}),
			burst:       config.Burst,
			accounts:    lru.New(maxAccounts),
		}
	}
	return config
}

// limiter lets one request at a time wait for the client's token bucket, which serves in order of arrival.
// The others wait in the queue, which does not.
type limiter struct {
	flowcontrol.RateLimiter
	queue *fairqueue.Queue
	burst int

	mu sync.Mutex
	// accounts holds a *rate.Limiter by account.
	accounts *lru.Cache
}

func (l *limiter) Wait(ctx context.Context) error {
	account, charged := ctx.Value(accountKey{}).(string)
	if charged {
		if err := l.shareOf(account).Wait(ctx); err != nil {
			return err
		}
	}
	if err := l.queue.Acquire(ctx, fairqueue.Key{Name: account}); err != nil {
		return err
	}
	defer l.queue.Release()
	return l.RateLimiter.Wait(ctx)
}

func (l *limiter) shareOf(account string) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	cached, _ := l.accounts.Get(account)
	share, known := cached.(*rate.Limiter)
	if !known {
		share = rate.NewLimiter(rate.Limit(l.QPS()/accountsPerClient), max(l.burst/accountsPerClient, 1))
		l.accounts.Add(account, share)
	}
	return share
}
