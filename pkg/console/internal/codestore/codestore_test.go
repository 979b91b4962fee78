package codestore_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

const (
	namespace = "tenant"
	id        = "/fission/a b"
)

// service plays a storage service that has only the old key, and that asks for each upload again with a ticket.
type service struct {
	mu     sync.Mutex
	stored []byte
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch query := r.URL.Query(); {
	case query.Has("id") && (query.Get("id") != id || s.stored == nil):
		http.NotFound(w, r)
	case r.Method == http.MethodGet:
		w.Header().Set("Content-Length", strconv.Itoa(len(s.stored)))
		_, _ = w.Write(s.stored)
	case r.Method == http.MethodPost && r.URL.Path == "/v1/archive/aside":
		s.stored = nil
	case !query.Has("ticket"):
		http.Redirect(w, r, "/v1/archive?ticket=1", http.StatusTemporaryRedirect)
	default:
		if file, _, err := r.FormFile("uploadfile"); err == nil {
			s.stored, _ = io.ReadAll(file)
			_, _ = fmt.Fprintf(w, `{"id": %q}`, id)
		}
	}
}

func start(t *testing.T) *codestore.Client {
	master := keys.Pair{Current: []byte("new"), Old: []byte("old")}
	verify := hmac.Verifier(hmac.VerifierOpts{Secret: hmac.DeriveServiceKeyNS(master.Old, hmac.ServiceStoragesvc, namespace)})
	server := httptest.NewServer(verify(&service{}))
	t.Cleanup(server.Close)
	return &codestore.Client{URL: server.URL, Master: keys.NewRing(master)}
}

func packageOf(archive fv1.Archive) *fv1.Package {
	return &fv1.Package{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: fv1.PackageSpec{Source: archive}}
}

func TestWhatIsPutCanBeOpenedUntilItIsSetAside(t *testing.T) {
	client := start(t)
	put := func(size int) fv1.Archive {
		content := bytes.Repeat([]byte("#"), size)
		archive, err := client.Put(t.Context(), namespace, bytes.NewReader(content), int64(size))
		require.NoError(t, err)
		stream, length, err := client.Open(t.Context(), packageOf(archive))
		require.NoError(t, err)
		defer stream.Close()
		read, err := io.ReadAll(stream)
		require.NoError(t, err)
		assert.EqualValues(t, size, length)
		assert.True(t, bytes.Equal(content, read))
		return archive
	}
	small, large := put(64<<10-1), put(64<<10)
	assert.Equal(t, fv1.ArchiveTypeLiteral, small.Type)
	assert.Equal(t, client.URL+"/v1/archive?id=%2Ffission%2Fa%20b", large.URL)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Repeat("#", 64<<10)))), large.Checksum.Sum)

	require.NoError(t, client.SetAside(t.Context(), namespace, small, fv1.Archive{}, large, large))
	_, _, err := client.Open(t.Context(), packageOf(large))
	assert.ErrorIs(t, err, codestore.ErrNoArchive)
	assert.Error(t, client.SetAside(t.Context(), "another", large), "its key is refused")
}

func TestCodeOutsideFissionIsNotFetched(t *testing.T) {
	client := start(t)
	_, _, err := client.Open(t.Context(), packageOf(fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: client.URL + "/code.zip"}))
	assert.Equal(t, http.StatusConflict, problem.Of(err).Status)
}
