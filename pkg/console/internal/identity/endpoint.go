package identity

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/fission-mt/fission-mt/pkg/console/internal/fairqueue"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// acceptedFor is how long a token outlives its revocation, and refusedFor how long a refusal is repeated unasked.
	acceptedFor = 30 * time.Second
	refusedFor  = 5 * time.Second
	// rememberedFor is how long a token that was accepted keeps its place among the signed-in.
	rememberedFor = 24 * time.Hour
	maxRemembered = 10_000

	// queueTimeout is how long a token waits for a connection.
	queueTimeout = 5 * time.Second
	// failureDelay keeps a connection unused after a token that was not accepted, which bounds the rate of those.
	failureDelay = 250 * time.Millisecond
	// maxDrained is read of an answer, so that its connection can be used again.
	maxDrained = 64 << 10
)

// endpoint answers 200 to a valid bearer token.
//
// Only the endpoint can tell a made-up token from a real one, so its connections are split into three queues by
// what is known of a token beforehand. Made-up tokens cannot enter the first, and enter the second only once for
// each subject of a tenant that they guess. In the last two, the peer that has asked least goes first, and of
// the addresses behind it the one that has asked least.
type endpoint struct {
	name, url string
	client    *http.Client
	flight    singleflight.Group

	// signedIn is for tokens that were accepted before, members for new tokens of subjects that have a tenant, and
	// others for the rest.
	signedIn, members, others *fairqueue.Queue

	// accepted holds the time of the last acceptance by a token's digest. Refusals have a cache of their own, so
	// that they push nothing out of it.
	accepted, refused *cache.LRUExpireCache
	// unconfirmed holds the namespaces for which a new token is being checked, or lately was not accepted.
	unconfirmed   *cache.LRUExpireCache
	unconfirmedMu sync.Mutex
}

type tokenSum [sha256.Size]byte

func newEndpoint(name, url string, client *http.Client) *endpoint {
	queue := func(slots int) *fairqueue.Queue {
		return fairqueue.New(fairqueue.Limits{Slots: slots, Waiting: 512, WaitingPerKey: 64})
	}
	return &endpoint{
		name: name, url: url, client: client,
		signedIn: queue(maxConnections / 2), members: queue(maxConnections / 4), others: queue(maxConnections / 4),
		accepted: cache.NewLRUExpireCache(maxRemembered), refused: cache.NewLRUExpireCache(maxRemembered), unconfirmed: cache.NewLRUExpireCache(maxRemembered),
	}
}

func (e *endpoint) check(ctx context.Context, c unverified) error {
	sum := tokenSum(sha256.Sum256([]byte(c.token)))
	remembered, _ := e.accepted.Get(sum)
	acceptedAt, signedIn := remembered.(time.Time)
	if signedIn && time.Since(acceptedAt) < acceptedFor {
		return nil
	}
	if _, known := e.refused.Get(sum); known {
		return e.refusal()
	}
	_, err, _ := e.flight.Do(string(sum[:]), func() (any, error) {
		// Others may be waiting for the answer.
		err := e.queueAndAsk(context.WithoutCancel(ctx), c, signedIn)
		if err == nil {
			e.accepted.Add(sum, time.Now(), rememberedFor)
		} else if problem.Of(err).Status == http.StatusUnauthorized {
			e.accepted.Remove(sum)
			e.refused.Add(sum, nil, refusedFor)
		}
		return nil, err
	})
	return err
}

func (e *endpoint) queueAndAsk(ctx context.Context, c unverified, signedIn bool) error {
	queue := e.others
	key := fairqueue.Key{Group: c.peer, Name: c.address}
	if signedIn {
		queue = e.signedIn
		key = fairqueue.Key{Name: c.namespace}
	} else if c.hasTenant && e.markUnconfirmed(c.namespace) {
		queue = e.members
	}
	waiting, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	if err := queue.Acquire(waiting, key); err != nil {
		return problem.New(http.StatusTooManyRequests, "too many tokens are waiting for the stand %s to check them; try again", e.name)
	}
	if err := e.ask(ctx, c.token); err != nil {
		time.AfterFunc(failureDelay, queue.Release)
		return err
	}
	queue.Release()
	if queue == e.members {
		e.unconfirmed.Remove(c.namespace)
	}
	return nil
}

// markUnconfirmed marks the namespace, and reports whether it had no mark.
func (e *endpoint) markUnconfirmed(namespace string) bool {
	e.unconfirmedMu.Lock()
	defer e.unconfirmedMu.Unlock()
	_, marked := e.unconfirmed.Get(namespace)
	e.unconfirmed.Add(namespace, nil, acceptedFor)
	return !marked
}

func (e *endpoint) refusal() error {
	return refused("the stand %s does not accept the token; get a new one", e.name)
}

func (e *endpoint) ask(ctx context.Context, token string) error {
	what := "the validation endpoint of the stand " + e.name
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url, nil)
	if err != nil {
		return problem.Unreachable(what, err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := e.client.Do(request)
	if err != nil {
		return problem.Unreachable(what, err)
	}
	_, _ = io.CopyN(io.Discard, response.Body, maxDrained)
	_ = response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return nil
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return problem.Unreachable(what, fmt.Errorf("it answered %d", status))
	default:
		return e.refusal()
	}
}
