package console_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// largeCode is too large for a Package, and so goes to the storage service.
var largeCode = strings.Repeat("#", 300<<10)

// storage plays the storage service. Like the real one, it puts the cause of a refusal in the status line and the body.
type storage struct {
	refusal atomic.Pointer[answer]

	mu sync.Mutex
	// archives and aside are by id, which counts from 1.
	archives []string
	aside    []int
}

func (s *storage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, _ := strconv.Atoi(r.URL.Query().Get("id"))
	switch {
	case strings.HasSuffix(r.URL.Path, "/aside"):
		s.aside = append(s.aside, id)
	case r.Method == http.MethodPost:
		file, _, err := r.FormFile("uploadfile")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		content, _ := io.ReadAll(file)
		s.archives = append(s.archives, string(content))
		_, _ = fmt.Fprintf(w, `{"id": "%d"}`, len(s.archives))
	case id > 0:
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(s.archives[id-1]))
	}
}

// await waits until that many archives have been stored, and just those set aside.
func (s *storage) await(t *testing.T, stored int, aside ...int) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		s.mu.Lock()
		defer s.mu.Unlock()
		assert.Equal(c, stored, len(s.archives)) //nolint:testifylint // Len would print them.
		assert.ElementsMatch(c, aside, slices.Compact(slices.Sorted(slices.Values(s.aside))))
	})
}

func (s *storage) serve(r *replica) {
	r.router = func(w http.ResponseWriter, r *http.Request) {
		switch refusal := s.refusal.Load(); {
		case refusal == nil:
			s.ServeHTTP(w, r)
		case r.Method != http.MethodPost:
			http.Error(w, refusal.body, refusal.status)
		default:
			_, _ = io.Copy(io.Discard, r.Body)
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
		u.refused(status, refusal.body, "PUT /functions/f/code", object{"code": largeCode + "new"})
	}
	s.refusal.Store(&answer{http.StatusServiceUnavailable, "too many connections"})
	u.refused(http.StatusServiceUnavailable, "too many connections", "GET /functions/f", nil)

	// The console's own key is at fault, and not the user's token.
	s.refusal.Store(&answer{http.StatusUnauthorized, "the signature is wrong"})
	u.refused(http.StatusBadGateway, "the storage service cannot be reached", "PUT /functions/f/code", object{"code": largeCode + "new"})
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

	u.expect(http.StatusOK, "PUT /functions/built/code", object{"code": hello})
	assert.Equal(t, "ready", u.expect(http.StatusOK, "GET /functions/built", nil)["state"], "the same code again is stored anew")
	u.expect(http.StatusOK, "PUT /functions/code/code", object{"code": hello})
	assert.Equal(t, "ready", u.expect(http.StatusOK, "GET /functions/code", nil)["state"])
}

func TestOnlyTheArchivesOfDroppedReleasesAreSetAside(t *testing.T) {
	var s storage
	u := startReplica(t, s.serve).user(t)
	u.expect(http.StatusCreated, "POST /functions", with(function("f"), object{"code": largeCode + "1"}))
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": largeCode + "2"})
	// Releases 2 and 3 share an archive.
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": largeCode + "2", "timeout": 5})
	s.await(t, 2)

	u.hold("f", 4).refuse("SyntaxError")
	u.refused(http.StatusUnprocessableEntity, "SyntaxError", "PUT /functions/f/code", object{"code": largeCode + "3"})
	s.await(t, 3, 3)

	u.hold("f", 4).accept()
	for release := 4; release <= 12; release++ {
		u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": fmt.Sprint(release)})
	}
	u.awaitReleases("f", "12 live 100, 11 ready, 10 ready, 9 ready, 8 ready, 7 ready, 6 ready, 5 ready, 4 ready, 3 ready")
	s.await(t, 3, 1, 3)
	u.expect(http.StatusOK, "POST /functions/f/rollback", object{"release": 3})
	assert.Equal(t, largeCode+"2", u.read("f")["code"])

	u.expect(http.StatusOK, "DELETE /functions/f", nil)
	s.await(t, 3, 1, 2, 3)
}
