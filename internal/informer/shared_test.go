package informer

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestASharedInformerForgetsANamespaceWithNoObjectAndNoSubscriber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewSimpleClientset(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "x"}})
		kind := Kind[*corev1.Pod]{Resource: "pods", Client: ClientFor(kube.CoreV1().Pods)}
		shared := NewShared(kind, Options[*corev1.Pod]{Report: func(error) {}})
		go shared.Run(t.Context())

		lifetime, end := context.WithCancel(t.Context())
		pods, _, err := shared.Subscribe(t.Context(), Subscriber[*corev1.Pod]{
			Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"}},
			Lifetime:  lifetime,
			Run:       func(work func() error) error { return work() },
			Report:    func(error) {},
		})
		require.NoError(t, err)
		assert.NotNil(t, pods.Get("x"))

		end()
		synctest.Wait()
		assert.Len(t, shared.shards, 1)
		require.NoError(t, kube.CoreV1().Pods("a").Delete(t.Context(), "x", metav1.DeleteOptions{}))
		synctest.Wait()
		assert.Empty(t, shared.shards)
	})
}
