package proxy

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// passRaw sends the lines as a request, and returns what the pod gets of it, with its body read.
func passRaw(t *testing.T, lines ...string) (got *http.Request, body string) {
	s, done := newFixture(t).start(), make(chan struct{})
	s.warm(func(_ http.ResponseWriter, r *http.Request) {
		defer close(done)
		content, _ := io.ReadAll(r.Body)
		got, body = r, string(content)
	})
	status, err := bufio.NewReader(s.raw(lines...)).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, status, "200")
	<-done
	return got, body
}

func TestAPathAndAQueryArriveAsTheyWereSent(t *testing.T) {
	for sent, want := range map[string]string{
		"/a%2fb/%41+;x=1//../caf%C3%A9": "", "/?": "", "/?a=%zz;b&&c=+|&c": "", "/[a]": "",
		"/a%2Fb|é?q=é": "/a%2Fb%7C%C3%A9?q=%C3%A9",
	} {
		if want == "" {
			want = sent
		}
		got, _ := passRaw(t, "GET "+sent+" HTTP/1.1", "Host: Shop.test:8080", "", "")
		assert.Equal(t, want, got.RequestURI)
		assert.Equal(t, want, got.Header.Get("X-Fission-Full-Url"))
		assert.Equal(t, "Shop.test:8080", got.Host)
	}
}

func TestNoHeaderOfARequestIsDroppedOrInvented(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodDelete, http.MethodPost, "PROPFIND"} {
		got, _ := passRaw(t, method+" / HTTP/1.1", "Host: f", "Content-Length: 0", "Cookie: a=1", "Cookie: b=2", "api_key: é", "Empty:", "", "")
		for name := range got.Header {
			if strings.Contains(name, "Forwarded") || strings.HasPrefix(name, "X-Fission-") {
				delete(got.Header, name)
			}
		}
		assert.Equal(t, http.Header{"Content-Length": {"0"}, "Cookie": {"a=1", "b=2"}, "Api_key": {"é"}, "Empty": {""}}, got.Header, method)
	}
	got, _ := passRaw(t, "DELETE / HTTP/1.1", "Host: f", "", "")
	assert.NotContains(t, got.Header, "Content-Length")
}

func TestARequestsTrailersArriveButNoForgedOnes(t *testing.T) {
	got, body := passRaw(t, "POST / HTTP/1.1", "Host: f", "Transfer-Encoding: chunked", "Trailer: Digest, X-Fission-Auth-Token, X-Forwarded-For, Host", "",
		"4", "body", "0", "Digest: a", "Digest: b", "X-Fission-Auth-Token: forged", "X-Forwarded-For: forged", "Host: forged", "X-Fission-Params-Id: forged", "", "")
	assert.Equal(t, "body", body)
	assert.Equal(t, http.Header{"Digest": {"a", "b"}}, got.Trailer)
}

func TestAHostThatIsNoneIsRefused(t *testing.T) {
	status, err := bufio.NewReader(newFixture(t).start().warm(hello).raw(`GET http://a"b/ HTTP/1.1`, "Host: f", "", "")).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, status, "400")
}

func TestNoHeaderOfAResponseIsDroppedOrInvented(t *testing.T) {
	got := newFixture(t).start().warm(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 201 Created\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\nLocation: ../é\r\nDate: then\r\nContent-Encoding: br\r\n"+
			"Trailer: Digest\r\nTransfer-Encoding: chunked\r\n\r\n6\r\n<html>\r\n0\r\nDigest: a\r\nLate: b\r\n\r\n")
	}).get("X-Fission-Request-Id", "mine")
	assert.Equal(t, "<html>", got.text())
	assert.Equal(t, http.Header{
		"Set-Cookie": {"a=1", "b=2"}, "Location": {"../é"}, "Date": {"then"}, "Content-Encoding": {"br"},
		"X-Fission-Request-Id": {"mine"}, "X-Content-Type-Options": {"nosniff"}, "Vary": {"Origin"},
	}, got.Header)
	assert.Equal(t, http.Header{"Digest": {"a"}, "Late": {"b"}}, got.Trailer)
}

func TestAResponseWithoutATypeIsGivenNone(t *testing.T) {
	got := newFixture(t).start().warm(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		_, _ = io.WriteString(w, "<html>")
	}).get()
	assert.Equal(t, "<html>", got.text())
	assert.NotContains(t, got.Header, "Content-Type")
}
