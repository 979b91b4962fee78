// Package cors decides which other origins may read a function's responses. The router and the console both answer
// for the function with it, so a browser gets the same from either.
package cors

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"golang.org/x/net/http/httpguts"
)

const allowOriginHeader = "Access-Control-Allow-Origin"

// Policy is a trigger's CORS settings. The zero Policy allows no origin, and a nil one leaves CORS to the function.
type Policy struct {
	origins []string
	// onPreflight and onResponse are the headers for an allowed origin.
	onPreflight, onResponse http.Header
}

// New validates a trigger's configuration, and returns nil if there is none. The methods are the trigger's.
func New(config *fv1.HTTPTriggerCorsConfig, methods []string) (*Policy, error) {
	if err := config.Validate(); config == nil || err != nil {
		return nil, err
	}
	p := &Policy{origins: config.AllowOrigins, onPreflight: http.Header{}, onResponse: http.Header{}}
	set := func(header http.Header, name string, lists ...[]string) {
		for _, list := range lists {
			if len(list) > 0 {
				header.Set("Access-Control-"+name, strings.Join(list, ", "))
				return
			}
		}
	}
	set(p.onPreflight, "Allow-Methods", config.AllowMethods, methods)
	set(p.onPreflight, "Allow-Headers", config.AllowHeaders)
	set(p.onResponse, "Expose-Headers", config.ExposeHeaders)
	if config.AllowCredentials {
		set(p.onPreflight, "Allow-Credentials", []string{"true"})
		set(p.onResponse, "Allow-Credentials", []string{"true"})
	}
	if maxAge, _ := time.ParseDuration(cmp.Or(config.MaxAge, "0")); maxAge > 0 {
		set(p.onPreflight, "Max-Age", []string{strconv.Itoa(int(maxAge.Seconds()))})
	}
	return p, nil
}

// IsPreflight reports whether a browser asks if it may make a cross-origin request.
func IsPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Origin") != "" && r.Header.Get("Access-Control-Request-Method") != ""
}

// Preflight sets the headers of the answer to a preflight. The caller sends it: 204 if the origin is allowed, and
// otherwise a refusal. A nil Policy allows none.
func (p *Policy) Preflight(header http.Header, r *http.Request) (allowed bool) {
	allowed = p != nil && p.allow(header, r, p.onPreflight)
	Vary(header)
	return allowed
}

// Decorate replaces a response's Access-Control-* headers with the policy's. A nil Policy changes nothing.
func (p *Policy) Decorate(header http.Header, r *http.Request) {
	if p == nil {
		return
	}
	for name := range header {
		if strings.HasPrefix(name, "Access-Control-") {
			delete(header, name)
		}
	}
	p.allow(header, r, p.onResponse)
	Vary(header)
}

func (p *Policy) allow(header http.Header, r *http.Request, grants http.Header) bool {
	origin := r.Header.Get("Origin")
	switch {
	case origin == "":
		return false
	case slices.Contains(p.origins, origin):
		header.Set(allowOriginHeader, origin)
	case slices.Contains(p.origins, "*"):
		header.Set(allowOriginHeader, "*")
	default:
		return false
	}
	for name, values := range grants {
		header.Set(name, values[0])
	}
	return true
}

// Expose lets the origin that may read a response, if there is one, also read the header with that name.
func Expose(header http.Header, name string) {
	if header[allowOriginHeader] != nil {
		header.Add("Access-Control-Expose-Headers", name)
	}
}

// Vary keeps a cache from giving one origin the response to another, unless that allows them all.
func Vary(header http.Header) {
	if header.Get(allowOriginHeader) != "*" && !httpguts.HeaderValuesContainsToken(header["Vary"], "Origin") {
		header["Vary"] = append(header["Vary"], "Origin")
	}
}
