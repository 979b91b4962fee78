package provision

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/fission-mt/fission-mt/internal/informer"
)

func TestAListThatFailedOnceIsNotBlamedWhileItsRetryIsSlow(t *testing.T) {
	// One of these sleeps by the real clock, which a bubble never reaches.
	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = nil
	defer func() { utilruntime.ErrorHandlers = handlers }()

	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewSimpleClientset()
		var slow atomic.Bool
		kube.PrependReactor("list", "resourcequotas", func(clienttesting.Action) (bool, runtime.Object, error) {
			if slow.Load() {
				<-t.Context().Done()
			}
			return true, nil, assert.AnError
		})
		p := New(Config{Kube: kube}, func(string) {})
		var watching sync.WaitGroup
		t.Cleanup(watching.Wait)
		watching.Go(func() { p.Watch(t.Context(), nil) })
		add := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			return p.OnNamespaceAdd(ctx, nil)
		}

		assert.ErrorIs(t, add(), assert.AnError)
		slow.Store(true)
		time.Sleep(2 * time.Minute)
		assert.ErrorIs(t, add(), informer.ErrStillListing)
	})
}
