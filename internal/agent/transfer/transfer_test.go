package transfer_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	auth "github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

var (
	checksum = fmt.Sprintf("%x", sha256.Sum256([]byte("code")))
	patient  = transfer.Timeouts{Dial: time.Minute, Stall: time.Minute, Retry: time.Minute}
	hasty    = transfer.Timeouts{Dial: time.Minute, Stall: time.Minute}
)

func newClient(timeouts transfer.Timeouts) *transfer.Client {
	return &transfer.Client{
		Namespace: "team-a", Keys: [][]byte{[]byte("current"), []byte("old")}, MaxBytes: 100,
		Policy: transfer.Policy{Stored: timeouts, Upload: timeouts, Foreign: timeouts},
	}
}

// scripted answers each request with the next handler, and then always with the last. It returns the server's URL.
func scripted(t *testing.T, handlers ...http.HandlerFunc) string {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func redirect(to string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", to)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}

// partly sends the start of a body, and goes on with the handler.
func partly(body string, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, body)
		w.(http.Flusher).Flush()
		then(w, r)
	}
}

func hangUp(http.ResponseWriter, *http.Request)     { panic(http.ErrAbortHandler) }
func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

var code = answer(http.StatusOK, "code")

// signedWith puts upstream's own verifier before the handler.
func signedWith(t *testing.T, key string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "team-a", r.Header.Get(auth.HeaderNamespace))
		auth.Verifier(auth.VerifierOpts{Secret: []byte(key)})(next).ServeHTTP(w, r)
	}
}

func unsigned(t *testing.T, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name := range r.Header {
			assert.NotRegexp(t, "Fission|Referer", name)
		}
		next(w, r)
	}
}

func download(t *testing.T, client *transfer.Client, archive agentapi.Archive) error {
	file, err := os.Create(t.TempDir() + "/archive")
	require.NoError(t, err)
	defer file.Close()
	if err := client.Download(t.Context(), archive, file); err != nil {
		return err
	}
	content, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, "code", string(content))
	return nil
}

func TestADownloadOutlastsWhatMayPass(t *testing.T) {
	first := map[string]http.HandlerFunc{"hang-up": hangUp, "broken transfer": partly("a longer start", hangUp)}
	for _, status := range []int{408, 429, 500, 502, 503, 504} {
		first[fmt.Sprint(status)] = answer(status, "")
	}
	for name, handler := range first {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.NoError(t, download(t, newClient(patient), agentapi.Archive{URL: scripted(t, handler, code), SHA256: strings.ToUpper(checksum)}))
		})
	}
}

func TestRetriesComeEachSecondUntilTheirTimeIsUp(t *testing.T) {
	policy := transfer.DefaultPolicy()
	for expected, timeouts := range map[time.Duration]transfer.Timeouts{time.Minute: policy.Stored, 10 * time.Second: policy.Foreign} {
		synctest.Test(t, func(t *testing.T) {
			// The first try is a long transfer, whose time does not count.
			var first, last time.Time
			err := transfer.Retry(t.Context(), timeouts.Retry, func() error {
				if first.IsZero() {
					time.Sleep(time.Hour)
					first = time.Now()
				} else {
					assert.LessOrEqual(t, time.Since(last), time.Second)
				}
				last = time.Now()
				return failure.New(agentapi.Unavailable, "away")
			})
			assert.True(t, agentapi.HasCode(err, agentapi.Unavailable))
			assert.WithinRange(t, last, first.Add(expected), first.Add(expected+time.Second))
		})
	}
}

func TestOnlyTheStorageServiceGetsASignature(t *testing.T) {
	client := newClient(patient)
	stored := func(handlers ...http.HandlerFunc) error {
		return download(t, client, agentapi.Archive{URL: scripted(t, handlers...) + "/v1/literal?name=a%2Fb", Stored: true})
	}
	assert.NoError(t, stored(signedWith(t, "current", code)))
	assert.NoError(t, stored(signedWith(t, "old", code)))
	unknown := signedWith(t, "not known yet", code)
	assert.NoError(t, stored(unknown, unknown, unknown, signedWith(t, "current", code)))
	assert.NoError(t, download(t, client, agentapi.Archive{URL: scripted(t, unsigned(t, code)) + "/v1/archive?id=1"}))

	// Not even a redirect back to the storage service is signed: the other host would choose the request.
	var storage atomic.Value
	other := scripted(t, unsigned(t, func(w http.ResponseWriter, r *http.Request) { redirect(storage.Load().(string))(w, r) }))
	storage.Store(scripted(t, signedWith(t, "current", redirect(other)), unsigned(t, code)))
	assert.NoError(t, download(t, client, agentapi.Archive{URL: storage.Load().(string), Stored: true}))
}

func TestAFailedDownloadSaysWhy(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(code)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	long := strings.Repeat("x", 101)
	for _, test := range []struct {
		archive agentapi.Archive
		code    agentapi.Code
		words   string
	}{
		{agentapi.Archive{URL: scripted(t, answer(404, "no such key\n"), code)}, agentapi.Refused, "404 Not Found: no such key"},
		{agentapi.Archive{URL: scripted(t, answer(401, ""), code) + "/v1/archive"}, agentapi.Refused, "own storage service gets signed requests"},
		{agentapi.Archive{URL: scripted(t, answer(401, "no tenant")), Stored: true}, agentapi.Unavailable, "no tenant"},
		{agentapi.Archive{URL: scripted(t, answer(503, "busy"))}, agentapi.Unavailable, "503 Service Unavailable: busy"},
		{agentapi.Archive{URL: scripted(t, partly("co", hangUp))}, agentapi.Unavailable, "broke off"},
		{agentapi.Archive{URL: scripted(t, redirect("/"))}, agentapi.Refused, "too many redirects"},
		{agentapi.Archive{URL: untrusted.URL}, agentapi.Refused, "certificate"},
		{agentapi.Archive{URL: strings.Replace(scripted(t, code), "http", "https", 1)}, agentapi.Refused, "HTTP response to HTTPS client"},
		{agentapi.Archive{URL: scripted(t, code), SHA256: "00"}, agentapi.InvalidArchive, "checksum is " + checksum + ", and the Package says 00"},
		{agentapi.Archive{URL: scripted(t, answer(200, long))}, agentapi.InvalidArchive, "limit of 100 bytes"},
		{agentapi.Archive{URL: scripted(t, partly(long, silent))}, agentapi.InvalidArchive, "limit of 100 bytes"},
		{agentapi.Archive{URL: "archive://hello"}, agentapi.InvalidArchive, "http:// or https://"},
	} {
		err := download(t, newClient(hasty), test.archive)
		assert.True(t, agentapi.HasCode(err, test.code), "%s: %v", test.code, err)
		assert.ErrorContains(t, err, test.words)
	}
}

func TestAStalledDownloadIsGivenUp(t *testing.T) {
	client := newClient(transfer.Timeouts{Dial: time.Minute, Stall: 50 * time.Millisecond})
	for _, handler := range []http.HandlerFunc{silent, partly("co", silent)} {
		err := download(t, client, agentapi.Archive{URL: scripted(t, handler)})
		assert.True(t, agentapi.HasCode(err, agentapi.Unavailable))
		assert.ErrorContains(t, err, "stalled for 50ms")
	}
}

func TestMessagesShowNoSecretOfAURL(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, "denied "+r.RequestURI+" "+r.FormValue("token")+" "+password, http.StatusForbidden)
	}
	for _, handler := range []http.HandlerFunc{echo, hangUp} {
		host := strings.TrimPrefix(scripted(t, handler), "http://")
		err := download(t, newClient(hasty), agentapi.Archive{URL: "http://hunter1:hunter2@" + host + "/a.zip?token=hunter%2F3&hunter4#hunter5"})
		require.ErrorContains(t, err, "http://"+host+"/a.zip?token=***&***:")
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestAnUploadIsSignedAgainForEachTryAndRedirect(t *testing.T) {
	storage := scripted(t, hangUp, answer(429, ""), signedWith(t, "current", redirect("?ticket=one")),
		signedWith(t, "current", func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/v1/archive?ticket=one", r.RequestURI)
			assert.Equal(t, "4", r.Header.Get("X-File-Size"))
			assert.Positive(t, r.ContentLength)
			if file, _, err := r.FormFile("uploadfile"); assert.NoError(t, err) {
				content, _ := io.ReadAll(file)
				assert.Equal(t, "code", string(content))
			}
			_, _ = io.WriteString(w, `{"id":"/fission/team-a/one"}`)
		}))
	stored, err := newClient(patient).Upload(t.Context(), storage+"/", strings.NewReader("code"), 4)
	require.NoError(t, err)
	assert.Equal(t, agentapi.Archive{URL: storage + "/v1/archive?id=%2Ffission%2Fteam-a%2Fone", Stored: true, SHA256: checksum}, stored)
}

func TestAnUploadThatIsRefusedBeforeItsEndHasTheServersWords(t *testing.T) {
	// The storage service answers so: in the status line too, and while it goes on reading.
	storage := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 413 over the limit\r\nConnection: close\r\nContent-Length: 15\r\n\r\nover the limit\n")
			_, _ = io.Copy(io.Discard, conn)
		}
	})
	const size = 8 << 20
	_, err := newClient(patient).Upload(t.Context(), storage, strings.NewReader(strings.Repeat("x", size)), size)
	assert.True(t, agentapi.HasCode(err, agentapi.Refused))
	assert.ErrorContains(t, err, "413 Request Entity Too Large: over the limit")

	_, err = newClient(patient).Upload(t.Context(), scripted(t, code), strings.NewReader("code"), 4)
	assert.ErrorContains(t, err, "names no archive")
}
