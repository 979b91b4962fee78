package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// These helpers play the executor and buildermgr, as far as a deploy needs them.

// loads holds a *load for each release that a test has cued, by its namespace and its stand-in's name up to the digest.
var loads sync.Map

// load is the executor's work on one release. It lasts until the test ends it.
type load struct {
	u     *user
	asked atomic.Int32
	ended chan struct{}
	// refusal is the executor's answer, or nil if the release was loaded.
	refusal object
}

// serveExecutor loads each stand-in at once, unless its load has been cued.
func serveExecutor(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Function struct{ Namespace, Name string }
	}
	if r.URL.Path != "/v3/ensure" || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.NotFound(w, r)
		return
	}
	standIn, reply := request.Function, object{}
	cue, _ := loads.Load(standIn.Namespace + "/" + standIn.Name[:strings.LastIndex(standIn.Name, "-")])
	if l, cued := cue.(*load); cued {
		l.asked.Add(1)
		select {
		case <-l.ended:
		case <-r.Context().Done():
			return
		}
		if l.refusal != nil {
			w.WriteHeader(http.StatusInternalServerError)
			reply = l.refusal
		}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// hold makes the executor wait for the test whenever it is asked to load that release.
func (u *user) hold(function string, release int) *load {
	l := &load{u: u, ended: make(chan struct{})}
	loads.Store(fmt.Sprintf("%s/%s-r%d", u.namespace, function, release), l)
	return l
}

// await waits until the executor has been asked that often.
func (l *load) await(times int32) {
	l.u.t.Helper()
	harness.Eventually(l.u.t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, l.asked.Load(), times) })
}

func (l *load) accept() { close(l.ended) }

// refuse answers with the words of an interpreter.
func (l *load) refuse(message string) {
	l.refusal = object{"reason": "specialization_failed", "message": message}
	close(l.ended)
}

// reportBuild writes the status of the function's one release that is under way.
func (u *user) reportBuild(function string, status fv1.BuildStatus, log string) {
	u.t.Helper()
	patch, _ := encode(u.t, object{"status": object{"buildstatus": status, "buildlog": log}})
	packages := cluster.Fission.CoreV1().Packages(u.namespace)
	harness.Eventually(u.t, func(c *assert.CollectT) {
		pending, err := packages.List(u.t.Context(), metav1.ListOptions{LabelSelector: "fission-console/state=pending,fission-console/release-of=" + function})
		require.NoError(c, err)
		require.Len(c, pending.Items, 1)
		_, err = packages.Patch(u.t.Context(), pending.Items[0].Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		assert.NoError(c, err)
	})
}
