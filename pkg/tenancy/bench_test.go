package tenancy

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

func labelled(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{ManagedLabel: "true"}}}
}

// crowd is an API server with so many tenants, whose watch of the namespaces delivers what is sent to events.
func crowd(tenants int) (kube *fake.Clientset, events *watch.RaceFreeFakeWatcher) {
	var namespaces []runtime.Object
	for i := range tenants {
		namespaces = append(namespaces, labelled(fmt.Sprint("crowd-", i)))
	}
	kube, events = fake.NewSimpleClientset(namespaces...), watch.NewRaceFreeFake()
	kube.PrependWatchReactor("namespaces", clienttesting.DefaultWatchReactor(events, nil))
	return kube, events
}

// runUntilReady has each tenant watch one kind, in cluster scope. The calls go to done.
func runUntilReady(b *testing.B, kube *fake.Clientset, done func(*Tenant)) (stop func()) {
	pods := Kind[*corev1.Pod]{Resource: "pods", Client: ClientFor(kube.CoreV1().Pods)}
	manager, err := NewManager(Config{WatchScope: ClusterScope}, kube, logr.Discard(), Subscriber{
		Part: "pods",
		Add: func(ctx context.Context, t *Tenant) error {
			defer done(t)
			_, err := Watch(ctx, t, pods, nil)
			return err
		},
		Remove: func(_ context.Context, t *Tenant) error { done(t); return nil },
	})
	require.NoError(b, err)
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	running.Go(func() { manager.Run(ctx) })
	<-manager.Ready()
	return func() {
		cancel()
		running.Wait()
	}
}

func BenchmarkManager(b *testing.B) {
	for _, tenants := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint("start and stop/", tenants), func(b *testing.B) {
			kube, events := crowd(tenants)
			b.ReportAllocs()
			for b.Loop() {
				runUntilReady(b, kube, func(*Tenant) {})()
				events.Reset()
			}
		})
		b.Run(fmt.Sprint("one more comes and goes/", tenants), func(b *testing.B) {
			kube, events := crowd(tenants)
			guest, called := labelled("guest"), make(chan struct{})
			defer runUntilReady(b, kube, func(t *Tenant) {
				if t.Name() == guest.Name {
					called <- struct{}{}
				}
			})()
			b.ReportAllocs()
			for b.Loop() {
				events.Add(guest.DeepCopy())
				<-called
				events.Delete(guest.DeepCopy())
				<-called
			}
		})
	}
}
