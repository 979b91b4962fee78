package triggers_test

import (
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

type call struct {
	method, uri string
	header      http.Header
	body        []byte
}

// router stands in for the internal listener, and notes the calls that are signed for it.
type router struct {
	url string

	mu    sync.Mutex
	calls map[string][]call
}

func newRouter(t *testing.T) *router {
	r := &router{calls: map[string][]call{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/fission-invoke/{namespace}/{uid}/{function}/", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Del("X-Fission-Component")
		body, _ := io.ReadAll(request.Body)
		key := request.PathValue("namespace") + request.PathValue("uid") + request.PathValue("function")
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls[key] = append(r.calls[key], call{request.Method, request.RequestURI, request.Header, body})
	})
	verify := hmac.VerifierFromKey(hmac.DeriveServiceKey([]byte(harness.MasterKey), hmac.ServiceRouterInternal), nil, hmac.VerifierOpts{})
	r.url = harness.Serve(t, harness.LoopbackIP(), 0, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// The router marks its own refusals.
		w.Header().Set("X-Fission-Component", "router")
		verify(mux).ServeHTTP(w, request)
	})).URL
	return r
}

func (r *router) callsOf(tenant *corev1.Namespace, function string) []call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls[tenant.Name+string(tenant.UID)+function])
}

func (r *router) await(t *testing.T, tenant *corev1.Namespace, function string, atLeast int) []call {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		assert.GreaterOrEqual(collect, len(r.callsOf(tenant, function)), atLeast, "calls of %s", function)
	})
	return r.callsOf(tenant, function)
}

func named(function string) fv1.FunctionReference {
	return fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function}
}

// requireConditions checks that the trigger's own condition and Ready both have the reason, for the generation.
func requireConditions(t require.TestingT, conditions []metav1.Condition, own string, generation int64, status metav1.ConditionStatus, reason, message string) {
	for _, conditionType := range []string{own, "Ready"} {
		condition := meta.FindStatusCondition(conditions, conditionType)
		require.NotNil(t, condition, conditionType)
		require.Equal(t, []any{generation, status, reason}, []any{condition.ObservedGeneration, condition.Status, condition.Reason}, condition)
		require.Contains(t, condition.Message, message)
	}
}
