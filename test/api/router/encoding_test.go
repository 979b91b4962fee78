package router_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// respell escapes some of the path's bytes, in either case, and now and then twice.
func respell(random *rand.Rand, plain string) string {
	sent := "/"
	for _, c := range []byte(plain[1:]) {
		switch draw := random.IntN(100); {
		case draw == 0:
			sent += fmt.Sprintf("%%25%02X", c)
		case draw < 8, c == '/' && draw < 25:
			sent += fmt.Sprintf("%%%02x", c)
		case c == '/' && draw < 45, c == '.' && draw < 50, c == '\\', c > 0x7f:
			sent += fmt.Sprintf("%%%02X", c)
		default:
			sent += string(c)
		}
	}
	return sent
}

func TestNoEncodingMovesARequestOutOfItsClaim(t *testing.T) {
	const host = "greedy.test"
	first, second, greedy := cluster.Tenant(t, "router"), cluster.Tenant(t, "router").Name, cluster.Tenant(t, "router").Name
	for _, namespace := range []string{first.Name, second, greedy} {
		deploy(t, namespace, "f")
	}
	cluster.Annotate(t, second, "fission.io/route-prefixes", "/reserved")
	cluster.Annotate(t, greedy, "fission.io/hosts", host)
	// Without a grant their claims would not hold on that host.
	cluster.Annotate(t, first.Name, "fission.io/hosts", "*")
	cluster.Annotate(t, second, "fission.io/hosts", "*")
	r := start(t)
	onHost := func(spec *fv1.HTTPTriggerSpec) { spec.Host = host }
	for _, trigger := range []*fv1.HTTPTrigger{
		createTrigger(t, first.Name, "item", "f", "/shop/a/{id}"),
		createTrigger(t, first.Name, "own", "f", "", prefix("/"+first.Name, false)),
		createTrigger(t, second, "below", "f", "", prefix("/shop/b/{id}", false)),
		createTrigger(t, second, "exact", "f", "/shop/c"),
		createTrigger(t, second, "reserved", "f", "/reserved/{id}"),
	} {
		awaitReady(t, trigger)
	}
	awaitReady(t, createTrigger(t, greedy, "segment", "f", "/{id}", onHost))
	r.awaitBody(t, "/a%2Fb", greedy+"/f /", "Host", host)

	// claimant is the only namespace that may answer for a decoded path.
	claimant := func(host, path string) string {
		switch below := func(prefix string) bool { return strings.HasPrefix(path+"/", prefix+"/") }; {
		case below("/" + first.Name), strings.HasPrefix(path, "/shop/a/"):
			return first.Name
		case below("/reserved"), strings.HasPrefix(path, "/shop/b/"), path == "/shop/c":
			return second
		case host == "", path == "/readyz", strings.HasPrefix(path, "/fission-function/"), strings.HasPrefix(path, "/fission-invoke/"):
			return "nobody"
		default:
			return greedy
		}
	}
	target := "/fission-invoke/" + first.Name + "/" + string(first.UID) + "/f"
	beginnings := []string{"/shop/a", "/shop/b", "/shop/c", "/shop", "/reserved", "/" + first.Name, "/readyz", target, "/fission-function/" + second + "/f"}
	words := append([]string{"/..", "/..", "/.", "/", "/x", "/é", `/..\..`, "/specialize", "/v2/specialize", "/" + second}, beginnings...)
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(beginning string) (sent, decoded string) {
		for range random.IntN(4) {
			beginning += words[random.IntN(len(words))]
		}
		sent = respell(random, beginning)
		decoded, err := url.PathUnescape(sent)
		require.NoError(t, err)
		return sent, decoded
	}
	answered := map[string]int{}
	// reached returns the namespace whose pod has answered, if one has.
	reached := func(got answer, sent string) string {
		namespace, seen, isPods := strings.Cut(got.body, "/f ")
		if !isPods || got.status != http.StatusOK {
			return ""
		}
		answered[namespace]++
		for range 2 {
			seen, _ = url.PathUnescape(seen)
			assert.NotContains(t, []string{"/specialize", "/v2/specialize"}, path.Clean(strings.ReplaceAll(seen, `\`, "/")), sent)
		}
		return namespace
	}

	for range 600 {
		sent, decoded := draw(beginnings[random.IntN(len(beginnings))])
		host := []string{"", host}[random.IntN(2)]
		namespace := reached(r.get(t, sent, "Host", host), sent)
		assert.Contains(t, []string{"", claimant(host, decoded)}, namespace, "%s%s", host, sent)
		plain := (&url.URL{Path: decoded}).EscapedPath()
		assert.Equal(t, cmp.Or(reached(r.get(t, plain, "Host", host), plain), namespace), namespace, "%s%s goes where %s does", host, sent, plain)
	}
	for _, internal := range []struct{ beginning, owner string }{{target, first.Name}, {"/fission-function/" + second + "/f", second}} {
		for range 150 {
			sent, _ := draw(internal.beginning)
			assert.Contains(t, []string{"", internal.owner}, reached(r.signed(t, sent), sent), sent)
		}
	}
	for _, namespace := range []string{first.Name, second, greedy} {
		assert.Greater(t, answered[namespace], 20, "the paths that were drawn reach each tenant")
	}
}

func TestAFunctionLearnsWhatItsCallerUsed(t *testing.T) {
	tenant := cluster.Tenant(t, "router")
	createPod(t, createFunction(t, tenant.Name, "f"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen-Length", r.Header.Get("Content-Length"))
		_, _ = fmt.Fprint(w, r.Header.Get("X-Forwarded-Proto"), "://", r.Host, r.Header.Get("X-Fission-Full-Url"), " ",
			r.Header["X-Forwarded-Prefix"], " ", r.RequestURI, " ", r.Header["X-Fission-Route-Params"], r.Header["X-Fission-Function-Caller-Url"])
	}))
	createTrigger(t, tenant.Name, "template", "f", "/dept/{userId}/{rest}")
	createTrigger(t, tenant.Name, "trimmed", "f", "", prefix("/café", false))
	createTrigger(t, tenant.Name, "kept", "f", "", prefix("/keep", true))
	r := start(t)
	forged := []string{
		"Host", "shop.test", "X-Forwarded-Prefix", "//forged", "X-Fission-Route-Params", "forged=1", "X-Fission-Function-Caller-Url", "forged/a",
	}
	for sent, want := range map[string]string{
		"/dept/caf%C3%A9/A%2FP+%20&?q": "[/dept/caf%C3%A9/A%2FP+%20&] /?q [userId=caf%C3%A9&rest=A%2FP%2B+%26] []",
		"/caf%c3%a9":                   "[/caf%c3%a9] / [] []",
		"/caf%C3%A9/":                  "[/caf%C3%A9] / [] []",
		"/caf%C3%A9//a%2Fb/":           "[/caf%C3%A9] //a%2Fb/ [] []",
		"/caf%C3%A9%2Fa":               "[/caf%C3%A9] /a [] []",
		"/keep/a":                      "[] /keep/a [] []",
	} {
		assert.Equal(t, "http://shop.test"+sent+" "+want, r.get(t, sent, forged...).body)
	}

	target := "/fission-invoke/" + tenant.Name + "/" + string(tenant.UID) + "/f"
	assert.Equal(t, "http://"+r.cfg.InternalAddr+target+"/a ["+target+"] /a [] []", r.signed(t, target+"/a").body)
	relayed := r.signed(t, target+"?q", "X-Fission-Function-Caller-Url", "console.test:8443/fn/caf%C3%A9/", "X-Forwarded-Proto", "https")
	assert.Equal(t, "https://console.test:8443/fn/caf%C3%A9/?q [/fn/caf%C3%A9] /?q [] []", relayed.body)

	signer := hmac.ServiceSigner([]byte(harness.MasterKey), hmac.ServiceRouterInternal, &http.Transport{}, time.Now)
	empty := send(t, signer, http.MethodPost, "http://"+r.cfg.InternalAddr+target, strings.NewReader(""))
	assert.Equal(t, "0", empty.header.Get("Seen-Length"), "a signer sends an empty body in chunks")
}
