package store

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEndpointGetsTLSUnlessItSaysHTTP(t *testing.T) {
	for endpoint, want := range map[string]string{
		"":                               "https://s3.amazonaws.com",
		"s3.cn-north-1.amazonaws.com.cn": "https://s3.cn-north-1.amazonaws.com.cn",
		"minio:9000":                     "https://minio:9000",
		"http://minio:9000":              "http://minio:9000",
		"https://minio":                  "https://minio",
	} {
		parsed, err := parseEndpoint(endpoint)
		require.NoError(t, err)
		assert.Equal(t, want, parsed.String())
	}
}

func TestABareHostThatSpeaksPlainHTTPGetsNoRequest(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request came in the clear") }))
	defer plain.Close()
	_, err := OpenBucket(t.Context(), BucketSettings{
		Endpoint: plain.Listener.Addr().String(), Region: "us-east-1", Name: "archives", AccessKeyID: "id", SecretAccessKey: "key",
	})
	assert.ErrorContains(t, err, "write the endpoint as "+plain.URL)
}

func TestABucketNeedsNoRightBeyondItsPrefixAndNoUploadInParts(t *testing.T) {
	confined := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch {
		case r.Method == http.MethodGet && strings.HasPrefix(r.URL.Query().Get("prefix"), "fission/"):
			_, _ = io.WriteString(w, "<ListBucketResult/>")
		case r.Method == http.MethodPut && strings.HasPrefix(r.URL.Path, "/shared/fission/") && r.URL.RawQuery == "":
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer confined.Close()
	settings := BucketSettings{Endpoint: confined.URL, Region: "us-east-1", Name: "shared", Subdir: "fission", AccessKeyID: "id", SecretAccessKey: "key"}
	bucket, err := OpenBucket(t.Context(), settings)
	require.NoError(t, err)

	upload, err := bucket.Stage()
	require.NoError(t, err)
	defer upload.Close()
	_, err = upload.Write(make([]byte, 17<<20))
	require.NoError(t, err)
	_, err = upload.Commit(t.Context(), "team-a")
	require.NoError(t, err)

	settings.Subdir = "other"
	_, err = OpenBucket(t.Context(), settings)
	assert.ErrorContains(t, err, "Access Denied")
}

func TestAnArchiveInAReadOnlySubdirectoryKeepsItsMarks(t *testing.T) {
	var objects sync.Map
	confined := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, prefix := strings.TrimPrefix(r.URL.Path, "/shared/"), r.URL.Query().Get("prefix")
		switch {
		case r.Method == http.MethodPut && strings.HasPrefix(key, "fission/"):
			objects.Store(key, true)
		case r.Method == http.MethodGet && strings.HasPrefix(prefix, "fission/"):
			_, _ = io.WriteString(w, "<ListBucketResult>")
			for key := range objects.Range {
				if strings.HasPrefix(fmt.Sprint(key), prefix) {
					_, _ = fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", key)
				}
			}
			_, _ = io.WriteString(w, "</ListBucketResult>")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer confined.Close()
	bucket, err := OpenBucket(t.Context(), BucketSettings{
		Endpoint: confined.URL, Region: "us-east-1", Name: "shared", Subdir: "fission", AccessKeyID: "id", SecretAccessKey: "key",
	})
	require.NoError(t, err)

	archive, owner := Archive{ID: "earlier/" + newName("")}, OwnedBy("team-a", "uid")
	require.NoError(t, bucket.Mark(t.Context(), archive, owner))
	marks, err := bucket.Marks(t.Context(), archive)
	require.NoError(t, err)
	assert.Equal(t, []Mark{owner}, marks)
}
