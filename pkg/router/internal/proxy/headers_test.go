package proxy

import (
	"net/http"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
)

func (s *fixture) warmSpy() <-chan http.Header {
	seen := make(chan http.Header, 10)
	s.warm(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header })
	return seen
}

func TestAFunctionGetsTheRoutersHeadersAndNoForgeries(t *testing.T) {
	s := newFixture(t)
	s.invocation.Params = []pattern.Param{{Name: "id", Value: "42"}}
	seen := s.start().warmSpy()
	got := s.send(http.MethodGet, "/a?b=c", nil,
		"User-Agent", "", "Accept-Encoding", "br", "X-Fission-Request-Id", "mine", "X-Fission-Timer-Name", "nightly", "X-Forwarded-For", "client",
		"X-Fission-Function-Name", "forged", "X-Fission-Function-Other", "forged", "X-Fission-Params-Admin", "forged",
		"X_Fission_Params_Id", "forged", "X-Fission-Auth-Signature", "forged", "X-Fission-Full-Url", "forged",
		"X_Fission_Route_Params", "forged", "X_Forwarded_Prefix", "forged", "X-Forwarded-Prefix", "forged",
		"Connection", "Upgrade, X-Fission-Function-Uid", "Upgrade", "h2c")

	host := s.front.Listener.Addr().String()
	assert.Equal(t, http.Header{
		"Accept-Encoding":                    {"br"},
		"X-Fission-Function-Uid":             {"f-uid"},
		"X-Fission-Function-Name":            {"f"},
		"X-Fission-Function-Namespace":       {"team"},
		"X-Fission-Function-Resourceversion": {"7"},
		"X-Fission-Params-Id":                {"42"},
		"X-Fission-Full-Url":                 {"/a?b=c"},
		"X-Fission-Request-Id":               {"mine"},
		"X-Fission-Timer-Name":               {"nightly"},
		"X-Forwarded-For":                    {"client, 127.0.0.1"},
		"X-Forwarded-Host":                   {host},
		"Forwarded":                          {`for=unknown;host="` + host + `";proto=http, for=127.0.0.1;host="` + host + `";proto=http`},
		"X-Forwarded-Proto":                  {"http"},
		"X-Fission-Route-Params":             {"id=42"},
	}, <-seen)
	assert.Equal(t, "mine", got.Header.Get("X-Fission-Request-ID"))

	got = s.get("X-Forwarded-Host", "edge.test", "X-Forwarded-Proto", "https", "X-Fission-Request-Id", strings.Repeat("x", 193))
	header := <-seen
	assert.Equal(t, "edge.test https", header.Get("X-Forwarded-Host")+" "+header.Get("X-Forwarded-Proto"))
	assert.Len(t, got.Header.Get("X-Fission-Request-ID"), 36)
}

func TestAParameterThatIsNoHeaderValueIsRefused(t *testing.T) {
	s := newFixture(t)
	s.invocation.Params = []pattern.Param{{Name: "id", Value: "a\r\nb"}}
	assert.Contains(t, s.start().warm(hello).get().failure(), "400 router/bad_request: the path parameter id")
}

func TestNoSpellingReachesASpecializeEndpoint(t *testing.T) {
	s := newFixture(t).start().warm(hello)
	for _, path := range []string{
		"/specialize", "/v2/specialize", "/v2/specialize/", "/V2/Specialize?x", "//v2//specialize", "/a/../specialize", "/./v2/./specialize/.",
		"/%73pecialize", "/v2%2Fspecialize", "/%2573pecialize", "/v2;a/specialize;b", "/v2%5Cspecialize", "/specialize%3Fx", "/specialize%20", "//host/specialize",
		"/%25/../%2573pecialize",
		// These lead there only for a server that stops half way: it decodes once, or keeps a backslash, a semicolon or a decoded "?".
		"/v2/specialize/%252E./..", "/specialize/a%5Cb/..", "/specialize/..;x/..", "/x%3F/../specialize", "/specialize;a%2Fb", "//ho%2Fst/specialize",
	} {
		assert.Contains(t, s.send(http.MethodPost, path, nil).failure(), "403 router/reserved_path", path)
	}
	for _, path := range []string{"/specialized", "/api/specialize", "/specialize/x", "/v3/specialize", "/?specialize", "/api/specialize?a;b", "/search/why%20specialize%3F"} {
		assert.Equal(t, "hello", s.send(http.MethodPost, path, nil).text(), path)
	}
}

func opinionated(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("X-Fission-Component", "router")
	w.WriteHeader(http.StatusNotFound)
}

func TestAFunctionsResponsePassesButCannotPoseAsTheRouters(t *testing.T) {
	got := newFixture(t).start().warm(opinionated).get()
	assert.Equal(t, http.StatusNotFound, got.StatusCode)
	assert.Equal(t, "*", got.Header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "nosniff", got.Header.Get("X-Content-Type-Options"))
	assert.Empty(t, got.Header.Get("Vary"))
	assert.Empty(t, got.Header.Get("X-Fission-Component"))
}

func TestATriggersCORSOverridesTheFunctions(t *testing.T) {
	s := newFixture(t)
	var err error
	s.invocation.CORS, err = cors.New(&fv1.HTTPTriggerCorsConfig{
		AllowOrigins: []string{"https://app.test"}, AllowHeaders: []string{"A", "B"}, ExposeHeaders: []string{"C"}, AllowCredentials: true, MaxAge: "10m",
	}, []string{"GET", "PUT"})
	require.NoError(t, err)
	s.start().warm(opinionated)
	grants := func(r reply) map[string]string {
		found := map[string]string{}
		for name, values := range r.Header {
			if name, ok := strings.CutPrefix(name, "Access-Control-"); ok {
				found[name] = strings.Join(values, "|")
			}
		}
		assert.Equal(t, "Origin", r.Header.Get("Vary"))
		return found
	}
	preflight := func(origin string) reply {
		return s.send(http.MethodOptions, "/", nil, "Origin", origin, "Access-Control-Request-Method", "PUT")
	}

	assert.Equal(t, map[string]string{
		"Allow-Origin": "https://app.test", "Allow-Methods": "GET, PUT", "Allow-Headers": "A, B", "Allow-Credentials": "true", "Max-Age": "600",
	}, grants(preflight("https://app.test")))
	assert.Equal(t, map[string]string{"Allow-Origin": "https://app.test", "Allow-Credentials": "true", "Expose-Headers": "C"},
		grants(s.get("Origin", "https://app.test")))
	assert.Contains(t, preflight("https://other.test").failure(), "403 router/origin_not_allowed")
	assert.Empty(t, grants(s.get("Origin", "https://other.test")))
}

func TestATraceContinuesIntoTheFunctionAndTheAccessLog(t *testing.T) {
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	s, spans, lines := newFixture(t), tracetest.NewSpanRecorder(), make(chan string, 1)
	s.options.Tracer = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test")
	s.options.Propagator, s.options.AccessLog = propagation.TraceContext{}, true
	s.log = funcr.NewJSON(func(line string) { lines <- line }, funcr.Options{})
	seen := s.start().warmSpy()

	s.get("Traceparent", "00-"+traceID+"-b7ad6b7169203331-01")
	assert.Contains(t, <-lines, `"trace_id":"`+traceID+`","fission.function.namespace":"team"`)
	require.Len(t, spans.Ended(), 1)
	assert.Equal(t, "00-"+traceID+"-"+spans.Ended()[0].SpanContext().SpanID().String()+"-01", (<-seen).Get("Traceparent"))
	assert.Contains(t, s.send(http.MethodGet, "/specialize", nil, "Traceparent", "00-"+traceID+"-b7ad6b7169203331-01").text(), `"traceId":"`+traceID)
}

func TestABrowserCanReadTheRoutersErrors(t *testing.T) {
	const origin = "https://app.test"
	policy, err := cors.New(&fv1.HTTPTriggerCorsConfig{AllowOrigins: []string{origin}}, nil)
	require.NoError(t, err)
	s := newFixture(t)
	s.invocation.CORS = policy
	s.tune = func(v *version) { v.limit = tick }
	s.start().warm(hang)
	s.invocation.Account.SetRate(0.001, 1)

	got := s.get("Origin", origin)
	assert.Equal(t, http.StatusGatewayTimeout, got.StatusCode)
	assert.Equal(t, origin, got.Header.Get("Access-Control-Allow-Origin"))

	got = s.get("Origin", origin)
	assert.Equal(t, http.StatusTooManyRequests, got.StatusCode)
	assert.Equal(t, origin, got.Header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "Retry-After", got.Header.Get("Access-Control-Expose-Headers"))
}
