package proxy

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

// CORS decides which other origins may read a response, in place of the function. The zero CORS allows none.
type CORS struct {
	origins []string
	// onPreflight and onResponse are the headers for an allowed origin.
	onPreflight, onResponse http.Header
}

// NewCORS validates a trigger's configuration. The methods are the trigger's.
func NewCORS(config *fv1.HTTPTriggerCorsConfig, methods []string) (*CORS, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	c := &CORS{origins: config.AllowOrigins, onPreflight: http.Header{}, onResponse: http.Header{}}
	set := func(header http.Header, name string, lists ...[]string) {
		for _, list := range lists {
			if len(list) > 0 {
				header.Set("Access-Control-"+name, strings.Join(list, ", "))
				return
			}
		}
	}
	set(c.onPreflight, "Allow-Methods", config.AllowMethods, methods)
	set(c.onPreflight, "Allow-Headers", config.AllowHeaders)
	set(c.onResponse, "Expose-Headers", config.ExposeHeaders)
	if config.AllowCredentials {
		set(c.onPreflight, "Allow-Credentials", []string{"true"})
		set(c.onResponse, "Allow-Credentials", []string{"true"})
	}
	if maxAge, _ := time.ParseDuration(cmp.Or(config.MaxAge, "0")); maxAge > 0 {
		set(c.onPreflight, "Max-Age", []string{strconv.Itoa(int(maxAge.Seconds()))})
	}
	return c, nil
}

// IsPreflight reports whether a browser asks if it may make a cross-origin request.
func IsPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Origin") != "" && r.Header.Get("Access-Control-Request-Method") != ""
}

// CrossOriginRefusal is the answer to a preflight from an origin that is not allowed.
func CrossOriginRefusal() *Failure {
	return Refusal(http.StatusForbidden, "origin_not_allowed", "requests from this origin are not allowed")
}

func (c *CORS) answerPreflight(w http.ResponseWriter, r *http.Request) (status int) {
	if !c.allow(w.Header(), r, c.onPreflight) {
		refusal := CrossOriginRefusal()
		refusal.Reply(w, r)
		return refusal.Status
	}
	Harden(w.Header())
	w.WriteHeader(http.StatusNoContent)
	return http.StatusNoContent
}

func (c *CORS) decorate(header http.Header, r *http.Request) {
	if c == nil {
		return
	}
	for name := range header {
		if strings.HasPrefix(name, "Access-Control-") {
			delete(header, name)
		}
	}
	c.allow(header, r, c.onResponse)
}

func (c *CORS) allow(header http.Header, r *http.Request, grants http.Header) bool {
	origin := r.Header.Get("Origin")
	switch {
	case origin == "":
		return false
	case slices.Contains(c.origins, origin):
		header.Set(allowOriginHeader, origin)
	case slices.Contains(c.origins, "*"):
		header.Set(allowOriginHeader, "*")
	default:
		return false
	}
	for name, values := range grants {
		header.Set(name, values[0])
	}
	return true
}

// Harden adds the headers that every response carries.
func Harden(header http.Header) {
	if header["X-Content-Type-Options"] == nil {
		header["X-Content-Type-Options"] = []string{"nosniff"}
	}
	if header.Get(allowOriginHeader) != "*" && !httpguts.HeaderValuesContainsToken(header["Vary"], "Origin") {
		header["Vary"] = append(header["Vary"], "Origin")
	}
}
