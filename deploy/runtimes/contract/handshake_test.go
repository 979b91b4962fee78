package contract

import (
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// otherAddress is not the agent's: sidecar proxies hand outside traffic over from it.
const otherAddress = "127.0.0.6"

const challenge = "a challenge/+="

var hello = request{
	method: agentapi.HelloMethod, target: agentapi.HelloPath, stranger: true,
	headers: []string{agentapi.ChallengeHeader + ": " + challenge},
}

func (r reply) isHello(proof ...string) {
	r.t.Helper()
	r.is(http.StatusOK, "")
	assert.Equal(r.t, "0", r.header.Get("Content-Length"))
	assert.Equal(r.t, "credential, variables", r.header.Get(agentapi.FeaturesHeader))
	assert.Equal(r.t, proof, r.header.Values(agentapi.ProofHeader))
}

func (r reply) isUnauthorized() {
	r.t.Helper()
	r.hasStatus(http.StatusUnauthorized)
	assert.Regexp(r.t, "^text/plain", r.header.Get("Content-Type"))
	assert.Equal(r.t, "this pod takes calls only from Fission's router", strings.TrimSpace(r.body))
}

var handshakeRows = []row{
	{"the hello has the proof, and calls follow on its connection", func(p pod) {
		c := p.dial(otherAddress)
		for range 2 {
			c.send(hello).isHello(credential.Proof(challenge))
			c.send(request{probe: "text"}).is(http.StatusOK, "é✓")
		}
	}},
	{"without a challenge the hello's path is the function's", func(p pod) {
		assert.Equal(p, agentapi.HelloPath, p.echo(request{method: agentapi.HelloMethod, target: agentapi.HelloPath}).Target)
		p.send(request{method: agentapi.HelloMethod, target: agentapi.HelloPath, stranger: true}).isUnauthorized()
	}},
	{"a call without the right token runs no code", func(p pod) {
		for _, headers := range [][]string{
			nil,
			{agentapi.TokenHeader + ":"},
			{agentapi.TokenHeader + ": " + credential.Token[1:]},
			{agentapi.TokenHeader + ": " + credential.Token + "0"},
			{agentapi.TokenHeader + ": " + strings.ToUpper(credential.Token)},
			{agentapi.TokenHeader + ": " + credential.Key},
			{"X_Fission_Auth_Token: " + credential.Token},
			hello.headers,
			{"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="},
		} {
			p.send(request{probe: "throw", headers: append(headers, requestID+"stranger"), stranger: true}).isUnauthorized()
		}
		p.print("after-stranger", "stdout", "done\n")
		p.loggedLines("[after-stranger] done")
		assert.NotContains(p, p.log(), "[stranger]")
	}},
	{"a stranger is refused before it has sent its body", func(p pod) {
		for _, framing := range []string{"Content-Length: 1000", "Content-Length: 100000000", "Transfer-Encoding: chunked"} {
			p.send(request{method: "POST", headers: []string{jsonType, framing}, stranger: true}).isUnauthorized()
		}
	}},
	{"only GET /healthz needs no token, and then the runtime answers", func(p pod) {
		p.send(request{target: "/healthz", stranger: true}).is(http.StatusOK, "")
		p.send(request{method: "POST", target: "/healthz", stranger: true}).isUnauthorized()
		p.send(request{target: "/healthz/more", stranger: true}).isUnauthorized()
		assert.Equal(p, "/healthz", p.echo(request{target: "/healthz"}).Target)
	}},
	{"the credential reaches no handler and no log", func(p pod) {
		seen := p.send(request{headers: []string{"X-Other: visible"}}).body + p.send(request{probe: "state"}).body + p.log()
		assert.NotContains(p, seen, credential.Token)
		assert.NotContains(p, seen, "the-pod")
		assert.Contains(p, p.echo(request{headers: []string{"X-Other: visible"}}).Everything, "visible")
	}},
	{"a second specialize call is refused, and changes nothing", func(p pod) {
		other := agentapi.Credential{Key: "other", Token: "other"}
		p.specialize(load{Filepath: p.asPackage(p.T), Credential: &other, Variables: map[string]string{"LATE": "1"}}).hasStatus(http.StatusBadRequest)
		p.send(hello).isHello(credential.Proof(challenge))
		assert.NotContains(p, p.state().Variables, "LATE")
	}},
	{"only the two specialize calls are the runtime's", func(p pod) {
		for _, r := range []request{
			{method: "GET", target: "/specialize"},
			{method: "POST", target: "/%73pecialize"},
			{method: "POST", target: "/v2/specialize/"},
		} {
			assert.Equal(p, r.target, p.echo(r).Target)
		}
	}},
	{"a new pod waits for its agent, and serves everyone if that brings no credential", func(p pod) {
		p = p.start()
		p.dial(otherAddress).send(hello).isHello()
		for _, target := range []string{"/", "/healthz"} {
			p.send(request{target: target, stranger: true}).hasStatus(http.StatusServiceUnavailable)
		}
		for _, target := range []string{"/specialize", "/v2/specialize"} {
			p.dial(otherAddress).send(request{method: "POST", target: target, stranger: true}).hasStatus(http.StatusForbidden)
		}
		for _, body := range []string{
			"", "{", "[]", "{}", `{"filepath": 1}`, `{"filepath": "/a", "variables": {"A": 1}}`, `{"filepath": "/a", "credential": {"key": "", "token": ""}}`,
		} {
			p.send(request{method: "POST", target: "/v2/specialize", headers: []string{jsonType}, body: body, stranger: true}).hasStatus(http.StatusBadRequest)
		}

		p.asLoneFile(p.T, p.dir+"/user")
		p.send(request{method: "POST", target: "/specialize", stranger: true}).is(http.StatusAccepted, "")
		p.send(hello).isHello()
		p.dial(otherAddress).send(request{target: "/healthz", probe: "text", stranger: true}).is(http.StatusOK, "é✓")
	}},
	{"version 1 takes a credential and variables too", func(p pod) {
		p = p.start()
		p.asLoneFile(p.T, p.dir+"/user")
		body := p.encode(load{Credential: &credential, Variables: map[string]string{"GIVEN": "yes"}})
		p.send(request{method: "POST", target: "/specialize", headers: []string{jsonType}, body: body, stranger: true}).is(http.StatusAccepted, "")
		p.send(request{stranger: true}).isUnauthorized()
		seen := p.state()
		assert.Equal(p, "yes", seen.VariablesAtLoad["GIVEN"])
		assert.Equal(p, []string{data, data}, []string{seen.DataAtLoad, seen.Data}, "a lone file works in the folder that holds it")
	}},
	{"the mode infinite works, or is refused by name", func(p pod) {
		p = p.start()
		for _, uid := range []string{"first", "second"} {
			answer := p.specialize(load{Filepath: unpack(p.T, p.folder, uid), FunctionMetadata: map[string]string{"uid": uid}, Credential: &credential})
			if p.holdsManyFunctions {
				answer.is(http.StatusAccepted, "")
				call := request{probe: "text", headers: []string{"X-Fission-Function-Uid: " + uid}}
				p.send(call).is(http.StatusOK, "é✓")
				call.stranger = true
				p.send(call).isUnauthorized()
			} else {
				answer.hasStatus(http.StatusBadRequest)
				assert.Contains(p, answer.body, "allowedFunctionsPerContainer")
			}
		}
	}},
}
