package console_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// largeCode is too large for a Package, and so goes to the storage service.
var largeCode = strings.Repeat("#", 300<<10)

// storage plays the storage service. Like the real one, it puts the cause of a refusal in the status line and the body.
type storage struct{ refusal atomic.Pointer[answer] }

func (s *storage) serve(r *replica) {
	r.router = func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch refusal := s.refusal.Load(); {
		case refusal == nil:
			_, _ = io.WriteString(w, `{"id": "archive"}`)
		case r.Method != http.MethodPost:
			http.Error(w, refusal.body, refusal.status)
		default:
			if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = fmt.Fprintf(connection, "HTTP/1.1 %d %s\r\nConnection: close\r\n\r\n%[2]s\n", refusal.status, refusal.body)
				_ = connection.Close()
			}
		}
	}
}

func TestTheStorageServicesRefusalsReachTheUser(t *testing.T) {
	var s storage
	u := startReplica(t, s.serve).user(t)
	u.expect(http.StatusCreated, "POST /functions", object{"name": "f", "language": "python", "code": largeCode})
	for refusal, status := range map[answer]int{
		{http.StatusInsufficientStorage, "the storage service's volume is full"}:                     http.StatusInsufficientStorage,
		{http.StatusTooManyRequests, "a namespace may have 32 uploads under way"}:                    http.StatusTooManyRequests,
		{http.StatusServiceUnavailable, "all uploads under way may hold 413 Mi"}:                     http.StatusServiceUnavailable,
		{http.StatusRequestEntityTooLarge, "the archive is larger than the limit of 1Ki"}:            http.StatusRequestEntityTooLarge,
		{http.StatusRequestEntityTooLarge, "the namespace's archives would exceed the limit of 1Gi"}: http.StatusForbidden,
	} {
		s.refusal.Store(&refusal)
		u.refused(status, refusal.body, "POST /functions", object{"name": "g", "language": "python", "code": largeCode})
		u.refused(status, refusal.body, "PUT /functions/f/code", object{"code": largeCode})
	}
	s.refusal.Store(&answer{http.StatusServiceUnavailable, "too many connections"})
	u.refused(http.StatusServiceUnavailable, "too many connections", "GET /functions/f", nil)

	// The console's own key is at fault, and not the user's token.
	s.refusal.Store(&answer{http.StatusUnauthorized, "the signature is wrong"})
	u.refused(http.StatusBadGateway, "the storage service cannot be reached", "PUT /functions/f/code", object{"code": largeCode})
	u.refused(http.StatusBadGateway, "the storage service cannot be reached", "GET /functions/f", nil)
}

func TestAFunctionWhoseArchiveIsMissingSaysSo(t *testing.T) {
	var s storage
	u := startReplica(t, s.serve).user(t)
	u.expect(http.StatusCreated, "POST /functions", object{"name": "code", "language": "python", "code": largeCode})
	for name, url := range map[string]string{"zip": "http://storagesvc/v1/archive?id=zip", "elsewhere": "http://files.test/download?id=zip"} {
		u.expect(http.StatusCreated, "POST /functions", form{"name", name, "language", "python"})
		patch := fmt.Appendf(nil, `{"spec": {"deployment": {"type": "url", "literal": null, "url": %q}}}`, url)
		_, err := cluster.Fission.CoreV1().Packages(u.namespace).Patch(t.Context(), name+"-pkg", types.MergePatchType, patch, metav1.PatchOptions{})
		require.NoError(t, err)
		assert.Equal(t, "ready", u.expect(http.StatusOK, "GET /functions/"+name, nil)["state"])
	}

	u.expect(http.StatusCreated, "POST /functions", object{"name": "built", "language": "python", "code": hello})
	built := []byte(`{"spec": {"source": {"type": "literal", "literal": "c291cmNl"},
		"deployment": {"type": "url", "literal": null, "url": "http://storagesvc/v1/archive?id=build"}}}`)
	_, err := cluster.Fission.CoreV1().Packages(u.namespace).Patch(t.Context(), "built-pkg", types.MergePatchType, built, metav1.PatchOptions{})
	require.NoError(t, err)

	s.refusal.Store(&answer{http.StatusNotFound, "there is no such archive"})
	assert.Equal(t, "source", u.expect(http.StatusOK, "GET /functions/built", nil)["code"])
	for _, name := range []string{"code", "zip", "built"} {
		got := u.expect(http.StatusOK, "GET /functions/"+name, nil)
		assert.Equal(t, "failed", got["state"], name)
		assert.Regexp(t, "fission.io/restore-archives", got["error"], name)
	}
	assert.Equal(t, "ready", u.expect(http.StatusOK, "GET /functions/elsewhere", nil)["state"])

	u.expect(http.StatusOK, "PUT /functions/code/code", object{"code": hello})
	assert.Equal(t, "ready", u.expect(http.StatusOK, "GET /functions/code", nil)["state"])
}
