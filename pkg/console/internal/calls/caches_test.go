package calls

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// emptyServer is an API server with no objects.
type emptyServer struct {
	fissionv1.CoreV1Interface
	lists, watches atomic.Int64
	down           atomic.Bool
}

type emptyKind[List any] struct{ server *emptyServer }

func (k emptyKind[List]) List(context.Context, metav1.ListOptions) (*List, error) {
	k.server.lists.Add(1)
	if k.server.down.Load() {
		return nil, errors.New("down")
	}
	return new(List), nil
}

func (k emptyKind[List]) Watch(ctx context.Context, _ metav1.ListOptions) (watch.Interface, error) {
	k.server.watches.Add(1)
	context.AfterFunc(ctx, func() { k.server.watches.Add(-1) })
	return watch.NewFake(), nil
}

// The interfaces lie one level deeper, so that the methods of emptyKind outrank theirs.
type (
	otherFunctionMethods struct{ fissionv1.FunctionInterface }
	otherTriggerMethods  struct{ fissionv1.HTTPTriggerInterface }
)

func (s *emptyServer) Functions(string) fissionv1.FunctionInterface {
	return struct {
		emptyKind[fv1.FunctionList]
		otherFunctionMethods
	}{emptyKind: emptyKind[fv1.FunctionList]{s}}
}

func (s *emptyServer) HTTPTriggers(string) fissionv1.HTTPTriggerInterface {
	return struct {
		emptyKind[fv1.HTTPTriggerList]
		otherTriggerMethods
	}{emptyKind: emptyKind[fv1.HTTPTriggerList]{s}}
}

func runCaches(t *testing.T) (server *emptyServer, call func(tenant int) error) {
	server = &emptyServer{}
	caches := NewCaches(server, logr.Discard())
	go func() { assert.NoError(t, caches.Run(t.Context())) }()
	return server, func(tenant int) error {
		_, err := caches.of(t.Context(), tenants.Tenant{Name: "tenant", UID: types.UID(fmt.Sprint(tenant))})
		return err
	}
}

func TestOnlyTenantsInUseHaveWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, call := runCaches(t)
		require.NoError(t, call(0))
		for range 4 {
			require.NoError(t, call(1))
			time.Sleep(idleTimeout / 2)
		}
		assert.EqualValues(t, watchedKinds, server.watches.Load())
		assert.EqualValues(t, 2*watchedKinds, server.lists.Load())

		for tenant := range maxCaches + 5 {
			require.NoError(t, call(tenant))
		}
		synctest.Wait()
		assert.EqualValues(t, maxCaches*watchedKinds, server.watches.Load())
	})
}

func TestCallsDoNotRepeatAListThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, call := runCaches(t)
		server.down.Store(true)
		for range 100 {
			require.ErrorContains(t, call(0), "down")
		}
		assert.LessOrEqual(t, server.lists.Load(), int64(watchedKinds))
		server.down.Store(false)
		time.Sleep(time.Minute)
		require.NoError(t, call(0))
	})
}
