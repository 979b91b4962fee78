package tenancy

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/fission-mt/fission-mt/internal/informer"
)

var megabyte = strings.Repeat("x", 1<<20)

func TestATenantWithTooManyObjectsFailsAloneUntilItDeletesSome(t *testing.T) {
	for _, scope := range []WatchScope{NamespaceScope, ClusterScope} {
		for _, storedFirst := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s scope, stored before the start: %t", scope, storedFirst), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { testSizeLimit(t, scope, storedFirst) })
			})
		}
	}
}

func TestAListThatExpiresBetweenTwoPagesIsNotTakenForWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newPodWorld(t)
		w.kube.PrependReactor("list", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if action.(clienttesting.ListActionImpl).ListOptions.Continue != "" {
				return true, nil, apierrors.NewResourceExpired("too old")
			}
			return true, &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}}, nil
		})
		_, err := Watch(t.Context(), w.tenant, w.kind, nil)
		assert.ErrorContains(t, err, "expired")
	})
}

func testSizeLimit(t *testing.T, scope WatchScope, storedFirst bool) {
	const stored = 40
	w := &sharingWorld{podWorld: newRefusingWorld(t)}
	store := func() {
		for _, namespace := range []string{"hoarder", "static"} {
			for i := range stored {
				_, err := w.kube.CoreV1().Pods(namespace).Create(t.Context(), &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Annotations: map[string]string{"kept": megabyte}},
				}, metav1.CreateOptions{})
				require.NoError(t, err)
				synctest.Wait()
			}
		}
	}
	for _, namespace := range []string{"hoarder", "static", "other"} {
		w.create(namespace)
	}
	if storedFirst {
		store()
	}
	var deletions journal[string]
	w.run(Config{WatchScope: scope, StaticNamespaces: []string{"static"}}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
		pods, err := Watch(ctx, tenant, w.kind, func(before, after *corev1.Pod) {
			if after == nil {
				deletions.add(before.Name)
			}
		})
		if err == nil {
			w.caches.Put(tenant, pods)
		}
		return err
	}})
	if !storedFirst {
		store()
	}
	pass(informer.MaxRelistDelay)
	w.put("other", "x", "ox", "1")

	record, _ := w.Get("hoarder")
	assert.Equal(t, PhaseFailed, record.Phase)
	assert.Contains(t, record.Parts[0].LastError, "limit of 32 MiB")
	assert.Empty(t, w.sees("hoarder"), "a cache that misses changes is not served from")
	assert.Empty(t, deletions.all(), "what is left out must not look deleted")
	assert.Equal(t, []Phase{PhaseActive, PhaseActive}, []Phase{w.phase("other"), w.phase("static")})
	assert.Equal(t, []int{1, stored}, []int{len(w.sees("other")), len(w.sees("static"))})

	for i := range stored - 30 {
		w.deletePod("hoarder", fmt.Sprint(i))
	}
	pass(2 * retryBackoff.Max)
	assert.Equal(t, PhaseActive, w.phase("hoarder"))
	assert.Len(t, w.sees("hoarder"), 30)
}
