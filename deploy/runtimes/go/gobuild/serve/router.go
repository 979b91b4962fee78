//go:build go1.22

package serve

import (
	"net/http"
	"net/url"
	"strings"
)

// ParameterPrefix begins the name of the header that a router sends for each of the route's parameters.
const ParameterPrefix = "X-Fission-Params-"

// Scheme is the one that the caller used.
func Scheme(header http.Header) string {
	first, _, _ := strings.Cut(header.Get("X-Forwarded-Proto"), ",")
	if strings.EqualFold(strings.TrimSpace(first), "https") {
		return "https"
	}
	return "http"
}

// RouteParameters has the exact names. The stock router does not tell those, and then they are in lower case.
func RouteParameters(header http.Header) url.Values {
	if exact := header.Get("X-Fission-Route-Params"); exact != "" {
		parameters, _ := url.ParseQuery(exact) // Has all that is well-formed.
		return parameters
	}
	parameters := url.Values{}
	for name, values := range header {
		if parameter, found := strings.CutPrefix(name, ParameterPrefix); found {
			parameters[strings.ToLower(parameter)] = values
		}
	}
	return parameters
}
