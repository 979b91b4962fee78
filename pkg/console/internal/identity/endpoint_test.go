package identity

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func answering(status func(*http.Request) int) *http.Client {
	return &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status(r), Body: io.NopCloser(strings.NewReader(""))}, nil
	})}
}

func TestAFloodOfMadeUpTokensDelaysNoUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var madeUp atomic.Int64
		e := newEndpoint("prod", "http://cloud.test", answering(func(r *http.Request) int {
			if strings.Contains(r.Header.Get("Authorization"), "valid") {
				return http.StatusOK
			}
			madeUp.Add(1)
			return http.StatusUnauthorized
		}))
		signedIn := unverified{token: "valid", namespace: "victim", hasTenant: true, address: "ingress"}
		require.NoError(t, e.check(t.Context(), signedIn))

		// Half of the flood names a subject that has a tenant.
		ctx, stop := context.WithCancel(t.Context())
		var flood sync.WaitGroup
		for caller := range 100 {
			flood.Go(func() {
				for i := 0; ctx.Err() == nil; i++ {
					assert.Error(t, e.check(ctx, unverified{token: fmt.Sprint(caller, "-", i), namespace: "victim", hasTenant: caller%2 == 0, address: "ingress"}))
					time.Sleep(100 * time.Millisecond)
				}
			})
		}
		time.Sleep(2 * acceptedFor)
		assert.Less(t, madeUp.Load(), int64(2*acceptedFor.Seconds()*35))

		waited := func(c unverified) time.Duration {
			began := time.Now()
			require.NoError(t, e.check(t.Context(), c))
			return time.Since(began)
		}
		assert.Zero(t, waited(signedIn), "a user who is signed in")
		assert.Zero(t, waited(unverified{token: "valid, new", namespace: "other", hasTenant: true, address: "ingress"}), "a tenant's new token")
		assert.LessOrEqual(t, waited(unverified{token: "valid, first", namespace: "new", address: "elsewhere"}), failureDelay, "a newcomer")
		stop()
		flood.Wait()
		time.Sleep(failureDelay)
	})
}

func TestAFloodThatFillsTheQueueLocksNobodyOut(t *testing.T) {
	for name, from := range map[string]func(caller, attempt int) unverified{
		"a peer that makes up addresses": func(caller, attempt int) unverified {
			return unverified{peer: "flooder", address: fmt.Sprint(caller, "-", attempt)}
		},
		"ten addresses behind the user's Ingress": func(caller, _ int) unverified {
			return unverified{peer: "ingress", address: fmt.Sprint(caller % 10)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e := newEndpoint("prod", "http://cloud.test", answering(func(r *http.Request) int {
					if strings.Contains(r.Header.Get("Authorization"), "valid") {
						return http.StatusOK
					}
					return http.StatusUnauthorized
				}))
				ctx, stop := context.WithCancel(t.Context())
				var flood sync.WaitGroup
				for caller := range 700 {
					flood.Go(func() {
						for i := 0; ctx.Err() == nil; i++ {
							c := from(caller, i)
							c.token = fmt.Sprint(caller, "-", i)
							assert.Error(t, e.check(ctx, c))
							time.Sleep(100 * time.Millisecond)
						}
					})
				}
				for i := range 5 {
					time.Sleep(time.Second - time.Millisecond)
					began := time.Now()
					assert.NoError(t, e.check(t.Context(), unverified{token: fmt.Sprint("valid-", i), peer: "ingress", address: fmt.Sprint("user-", i)}))
					assert.LessOrEqual(t, time.Since(began), failureDelay)
				}
				stop()
				flood.Wait()
				time.Sleep(failureDelay)
			})
		})
	}
}

func TestARevokedTokenIsRefusedOnceItsAcceptanceRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := http.StatusOK
		e := newEndpoint("prod", "http://cloud.test", answering(func(*http.Request) int { return status }))
		require.NoError(t, e.check(t.Context(), unverified{token: "token"}))
		status = http.StatusUnauthorized
		require.NoError(t, e.check(t.Context(), unverified{token: "token"}))
		time.Sleep(acceptedFor)
		for range 2 {
			require.ErrorContains(t, e.check(t.Context(), unverified{token: "token"}), "does not accept")
		}
		time.Sleep(failureDelay)
	})
}

func TestAnAcceptedTokenOutlastsItsEndpointOnlyUntilItsAcceptanceRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEndpoint("prod", "http://cloud.test", answering(func(*http.Request) int { return http.StatusOK }))
		require.NoError(t, e.check(t.Context(), unverified{token: "token"}))
		e.client = &http.Client{Transport: roundTripper(func(*http.Request) (*http.Response, error) { return nil, syscall.ECONNREFUSED })}
		require.NoError(t, e.check(t.Context(), unverified{token: "token"}))
		time.Sleep(acceptedFor)
		assert.Equal(t, http.StatusBadGateway, problem.Of(e.check(t.Context(), unverified{token: "token"})).Status)
		time.Sleep(failureDelay)
	})
}

func TestAnIssuersKeysAreFetchedAgainInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches := 0
		client := &http.Client{Transport: &keyCache{client: answering(func(*http.Request) int {
			fetches++
			return http.StatusOK
		})}}
		for range 4 {
			response, err := client.Get("http://issuer.test/keys")
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			time.Sleep(keyRefetchInterval / 2)
		}
		assert.Equal(t, 2, fetches)
	})
}
