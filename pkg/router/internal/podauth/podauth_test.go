package podauth_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podauth"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
)

var master = keys.Pair{Current: []byte("current"), Old: []byte("old")}

// world has the tenants "a" and "b". The watch shows the pod "watched", and the API server the one with the UID stored.
type world struct {
	pods.PodReader
	stored   types.UID
	failure  error
	requests int
}

func (*world) Tenant(name string) (types.UID, bool) {
	return types.UID("uid-" + name), name == "a" || name == "b"
}
func (*world) Watches(_ string, pod types.UID) bool { return pod == "watched" }

func (w *world) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	w.requests++
	return &corev1.PodList{Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{UID: w.stored}}}}, w.failure
}

func (w *world) checker(t *testing.T) func(namespace, token string) error {
	c := podauth.New(master, w, func(string) pods.PodReader { return w })
	return func(namespace, token string) error {
		_, err := c.Check(t.Context(), namespace, token)
		return err
	}
}

func tokenOf(master []byte, tenant types.UID, pod string) string {
	return agentapi.Caller{Name: "pod.a-1", UID: pod}.Token(keys.Pair{Current: master}.Tenant(hmac.ServiceFetcher, "a", tenant).Current)
}

func TestOnlyTheTenantsOwnTokensAreTakenAndNoneCostsARequest(t *testing.T) {
	w := &world{}
	check := w.checker(t)
	good := tokenOf(master.Current, "uid-a", "watched")
	require.NoError(t, check("a", good))
	require.NoError(t, check("a", tokenOf(master.Old, "uid-a", "watched")))
	for _, namespace := range []string{"b", "none", ""} {
		require.ErrorIs(t, check(namespace, good), podauth.ErrInvalid)
	}
	for _, token := range []string{
		"", "fmt_pod_", good[:len(good)-1], good + "0", tokenOf([]byte("other"), "uid-a", "watched"), tokenOf(master.Current, "an earlier a", "watched"),
		agentapi.Caller{Name: "pod", UID: "watched"}.Token(nil),
	} {
		require.ErrorIs(t, check("a", token), podauth.ErrInvalid, token)
	}
	assert.Zero(t, w.requests)
}

func TestATokenOfAPodThatTheWatchDoesNotShowLastsAsLongAsThePod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		away := errors.New("the API server is away")
		w := &world{stored: "loading", failure: away}
		check, token := w.checker(t), tokenOf(master.Current, "uid-a", "loading")
		require.ErrorIs(t, check("a", token), away)
		w.failure = nil
		require.NoError(t, check("a", token))
		require.NoError(t, check("a", token))
		assert.Equal(t, 2, w.requests)

		time.Sleep(3 * time.Second)
		w.failure = away
		require.NoError(t, check("a", token))

		w.failure, w.stored = nil, "a later pod of that name"
		for range 2 {
			time.Sleep(3 * time.Second)
			require.ErrorIs(t, check("a", token), podauth.ErrInvalid)
		}
		assert.Equal(t, 4, w.requests)
	})
}
