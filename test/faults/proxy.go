package faults

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

const (
	// Cause is in the message of every error that the proxy makes up.
	Cause = "injected fault"

	delay = 1500 * time.Millisecond
)

// Proxy is an http.Handler in front of the API server. Callers authenticate with their own tokens.
type Proxy struct {
	forward *httputil.ReverseProxy

	mu      sync.Mutex
	rule    Rule
	ruleSet chan struct{}
	watches map[*Request]context.CancelFunc
	tally   map[Fault]int
}

// NewProxy returns a proxy that fails nothing yet.
func NewProxy(server *rest.Config) (*Proxy, error) {
	target, err := url.Parse(server.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(server))
	if err != nil {
		return nil, err
	}
	return &Proxy{
		forward: &httputil.ReverseProxy{
			Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
			Transport:     transport,
			FlushInterval: -1,
			ErrorLog:      log.New(io.Discard, "", 0),
			ErrorHandler:  func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		},
		ruleSet: make(chan struct{}),
		watches: map[*Request]context.CancelFunc{},
		tally:   map[Fault]int{},
	}, nil
}

// Set replaces the rule. A nil rule fails nothing.
func (p *Proxy) Set(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rule = rule
	close(p.ruleSet)
	p.ruleSet = make(chan struct{})
}

// CutWatches breaks the open watches that match.
func (p *Proxy) CutWatches(matches func(Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for request, cut := range p.watches {
		if matches(*request) {
			cut()
		}
	}
}

// Watches counts the open watches of each account.
func (p *Proxy) Watches() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := map[string]int{}
	for request := range p.watches {
		counts[request.Account]++
	}
	return counts
}

// Tally counts the requests that a rule has seen, by what it did to them.
func (p *Proxy) Tally() map[Fault]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.tally)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := describe(r)
	switch p.faultFor(r.Context(), request) {
	case Drop:
		panic(http.ErrAbortHandler)
	case DropAnswer:
		unheard := *p.forward
		unheard.ModifyResponse = func(*http.Response) error { return errors.New(Cause) }
		unheard.ServeHTTP(w, r)
	case Unavailable:
		refuse(w, apierrors.NewServiceUnavailable(Cause))
	case Throttle:
		w.Header().Set("Retry-After", "1")
		refuse(w, apierrors.NewTooManyRequests(Cause, 1))
	case Forbid:
		refuse(w, apierrors.NewForbidden(schema.GroupResource{Resource: request.Resource}, request.Name, errors.New(Cause)))
	case Expire:
		refuse(w, apierrors.NewResourceExpired(Cause))
	case Delay:
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
		}
		p.pass(w, r, &request)
	default:
		p.pass(w, r, &request)
	}
}

func (p *Proxy) faultFor(ctx context.Context, request Request) Fault {
	for {
		p.mu.Lock()
		rule, replaced := p.rule, p.ruleSet
		p.mu.Unlock()
		if rule == nil {
			return None
		}
		fault := rule(request)
		p.mu.Lock()
		p.tally[fault]++
		p.mu.Unlock()
		if fault != Hold {
			return fault
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return Drop
		}
	}
}

func (p *Proxy) pass(w http.ResponseWriter, r *http.Request, request *Request) {
	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	if request.Watch {
		p.mu.Lock()
		p.watches[request] = cut
		p.mu.Unlock()
		defer func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.watches, request)
		}()
	}
	forward := *p.forward
	forward.ModifyResponse = func(response *http.Response) error {
		for _, observe := range *request.observers {
			observe(response.StatusCode)
		}
		return nil
	}
	forward.ServeHTTP(w, r.WithContext(ctx))
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	// A caller that has gone needs no answer.
	_ = json.NewEncoder(w).Encode(status)
}
