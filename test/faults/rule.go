// Package faults is a proxy for a real API server that fails requests as networks and API servers do.
package faults

import (
	"math/rand/v2"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/golang-jwt/jwt/v5"
)

// Fault is what the proxy does to one request.
type Fault string

const (
	// None passes the request on.
	None Fault = ""
	// Drop ends the request with no answer, before the API server sees it.
	Drop Fault = "drop"
	// DropAnswer lets the API server carry the request out, and loses its answer.
	DropAnswer Fault = "drop answer"
	// Delay passes the request on late.
	Delay Fault = "delay"
	// Hold keeps the request waiting, and asks the next rule that is set.
	Hold Fault = "hold"
	// Unavailable answers 503.
	Unavailable Fault = "503"
	// Throttle answers 429, with Retry-After.
	Throttle Fault = "429"
	// Forbid answers 403.
	Forbid Fault = "403"
	// Expire answers 410, which makes a watcher list again.
	Expire Fault = "410"
)

// Request is what a [Rule] goes by.
type Request struct {
	// Account is the name of the caller's ServiceAccount.
	Account string
	Method  string
	// Namespace is the one that the object is in, or that it is.
	Namespace, Resource, Name string
	Watch, DryRun             bool

	// observers are told the status of the API server's answer. The copies that rules get share them.
	observers *[]func(status int)
}

// IsWrite reports whether the request creates, changes or deletes something, or is a dry run of that.
func (r Request) IsWrite() bool { return r.Method != http.MethodGet }

// String is such as "PATCH pods/pool-x7k2p".
func (r Request) String() string { return r.Method + " " + path.Join(r.Resource, r.Name) }

// onAnswer may be called only by a rule, for the request that it was given.
func (r Request) onAnswer(observe func(status int)) { *r.observers = append(*r.observers, observe) }

// Rule is called once for each request, from many goroutines.
type Rule func(Request) Fault

// Random fails that share of all requests. The seed fixes the sequence of faults; which request meets which
// also depends on the order in which they arrive.
func Random(seed uint64, share float64) Rule {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(r Request) Fault {
		kinds := []Fault{Drop, DropAnswer, Delay, Unavailable, Throttle, Forbid, Expire}
		if r.Method != http.MethodGet || r.Name != "" {
			// Only lists and watches expire.
			kinds = kinds[:len(kinds)-1]
		}
		mu.Lock()
		defer mu.Unlock()
		// Both are drawn for every request, so that the sequence depends on the seed alone.
		hit := random.Float64() < share
		kind := random.Float64()
		if hit {
			return kinds[int(kind*float64(len(kinds)))]
		}
		return None
	}
}

var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/([^/]+))?(?:/([^/]+))?(?:/([^/]+))?`)

func describe(r *http.Request) Request {
	query := r.URL.Query()
	request := Request{Method: r.Method, Watch: query.Get("watch") == "true", DryRun: query.Has("dryRun"), observers: new([]func(int))}
	if parts := resourcePath.FindStringSubmatch(r.URL.Path); parts != nil {
		request.Namespace, request.Resource, request.Name = parts[1], parts[2], parts[3]
	}
	if request.Namespace != "" && (request.Resource == "" || request.Resource == "status") {
		request.Resource, request.Name = "namespaces", request.Namespace
	}
	request.Account = accountOf(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	return request
}

// accounts holds the account of each token seen, since parsing one for every request is slow under the race detector.
var accounts sync.Map

// accountOf leaves it to the API server to verify the token.
func accountOf(token string) string {
	if account, known := accounts.Load(token); known {
		return account.(string)
	}
	var claims jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(token, &claims)
	account := claims.Subject[strings.LastIndex(claims.Subject, ":")+1:]
	accounts.Store(token, account)
	return account
}
