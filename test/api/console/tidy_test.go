package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

const noteAnnotation = "fission-console/note"

func failing(method, resource string) faults.Rule {
	return func(r faults.Request) faults.Fault {
		if r.Method == method && r.Resource == resource {
			return faults.Unavailable
		}
		return faults.None
	}
}

// parts lists the tenant's objects other than Functions.
func (u *user) parts(t require.TestingT) (names []string) {
	for _, resource := range []string{"environments", "packages", "httptriggers", "timetriggers"} {
		var list metav1.PartialObjectMetadataList
		content, err := cluster.Fission.CoreV1().RESTClient().Get().Namespace(u.namespace).Resource(resource).DoRaw(u.t.Context())
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(content, &list))
		for _, item := range list.Items {
			names = append(names, resource+"/"+item.Name)
		}
	}
	return names
}

// halfRestored has all parts of a function, whose Function a restore from backup has yet to bring.
func (r *replica) halfRestored(t *testing.T) *user {
	u := r.user(t)
	u.expect(http.StatusCreated, "POST /functions", object{"name": "restored", "language": "nodejs", "code": "code"})
	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "nightly", "functionName": "restored", "cron": "@daily"})
	require.NoError(t, cluster.Fission.CoreV1().Functions(u.namespace).Delete(t.Context(), "restored", metav1.DeleteOptions{}))
	return u
}

func (u *user) lock(t require.TestingT) coordinationv1.Lease {
	locks, err := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace).List(u.t.Context(), metav1.ListOptions{LabelSelector: "fission-console/lock=" + u.namespace})
	require.NoError(t, err)
	require.Len(t, locks.Items, 1)
	return locks.Items[0]
}

func (u *user) patchLock(patch string) {
	_, err := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace).Patch(u.t.Context(), u.lock(u.t).Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(u.t, err)
}

func TestAFailedChangeDeletesOnlyThePartsOfItsOwnFunction(t *testing.T) {
	r := startReplica(t)
	// fail makes one request of the change fail. Then the console must come to have just the wanted parts.
	fail := func(u *user, rule faults.Rule, wanted []string, request string, body any) {
		r.proxy.Set(rule)
		u.refused(http.StatusBadGateway, "the cluster's API", request, body)
		r.proxy.Set(nil)
		harness.Eventually(u.t, func(c *assert.CollectT) { assert.Equal(c, wanted, u.parts(c)) })
	}
	t.Run("create", func(t *testing.T) {
		u := r.halfRestored(t)
		for _, language := range []string{"python", "nodejs"} {
			fail(u, failing(http.MethodPost, "httptriggers"), u.parts(t), "POST /functions", object{"name": "f", "language": language, "code": hello})
		}
	})
	t.Run("update", func(t *testing.T) {
		u := r.halfRestored(t)
		u.create("f")
		fail(u, failing(http.MethodPatch, "functions"), u.parts(t), "PUT /functions/f/code", object{"code": "new"})
	})
	t.Run("delete", func(t *testing.T) {
		u := r.halfRestored(t)
		before := u.parts(t)
		u.create("f")
		u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "t", "functionName": "f", "cron": "@daily"})
		fail(u, func(r faults.Request) faults.Fault {
			if r.Resource == "functions" {
				return faults.None
			}
			return failing(http.MethodDelete, r.Resource)(r)
		}, before, "DELETE /functions/f", nil)
	})
}

func TestTheNextHolderOfALockDeletesOnlyWhatTheLastOneLeft(t *testing.T) {
	r := startReplica(t)
	u := r.halfRestored(t)
	before := u.parts(t)

	// From the Function's write on, the replica is cut off, and cannot release the lock.
	var cutOff atomic.Bool
	r.proxy.Set(func(r faults.Request) faults.Fault {
		if cutOff.Load() || r.Method == http.MethodPost && r.Resource == "functions" {
			cutOff.Store(true)
			return faults.Unavailable
		}
		return faults.None
	})
	u.refused(http.StatusBadGateway, "the cluster's API", "POST /functions", object{"name": "f", "language": "python", "code": hello})
	r.proxy.Set(nil)
	require.Contains(t, u.parts(t), "packages/f-pkg")

	u.patchLock(fmt.Sprintf(`{"spec": {"acquireTime": %q}}`, time.Now().Add(-time.Minute).UTC().Format(metav1.RFC3339Micro)))
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, before, u.parts(c)) })
}

func TestALockIsFreedThoughTheAnswerToItsNoteWasLost(t *testing.T) {
	r := startReplica(t)
	u := r.user(t)
	u.create("f")
	lock := u.lock(t).Name
	var writes atomic.Int32
	var lostAt atomic.Pointer[time.Time]
	r.proxy.Set(func(r faults.Request) faults.Fault {
		// The first write takes the lock.
		if r.Method == http.MethodPut && r.Name == lock && writes.Add(1) == 2 {
			lostAt.Store(new(time.Now()))
			return faults.DropAnswer
		}
		return faults.None
	})
	u.refused(http.StatusBadGateway, "the cluster's API", "DELETE /functions/f", nil)
	// The sweeper may have taken it since.
	if taken := u.lock(t).Spec.AcquireTime; taken != nil {
		assert.True(t, taken.After(*lostAt.Load()), "the change still holds the lock")
	}
}

func TestANoteThatNamesNoFunctionIsReadAndDeletesNothing(t *testing.T) {
	u := startReplica(t).halfRestored(t)
	before := u.parts(t)
	due := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	note := fmt.Sprintf(`{"due":%q,"untidy":true,"spareUntil":"2020-01-01T00:00:00Z","failures":1,"settings":"earlier"}`, due)
	u.patchLock(fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, noteAnnotation, note))

	u.refused(http.StatusNotFound, "no function", "DELETE /functions/missing", nil)
	assert.Equal(t, before, u.parts(t))
	assert.Contains(t, u.lock(t).Annotations[noteAnnotation], due)
}
