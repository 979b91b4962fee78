package main

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/gobuild/serve"
)

// cgiVariables describes a request as RFC 3875 does. Because that loses much, it adds:
//
//	FISSION_HEADERS  all headers with their exact names, as lines of name:value; see [setLong]
//	FISSION_PARAMS   the route's parameters, as a form
//	FISSION_CALL     the call's key in the log
//
// The function is mounted at what the router took off the path, which is SCRIPT_NAME. REQUEST_URI is without that,
// as on the stock images, because functions route by it.
//
// No header becomes one of the reserved variables.
func cgiVariables(r *http.Request, reserved map[string]string) map[string]string {
	caller, callerPort, _ := net.SplitHostPort(r.RemoteAddr)
	scheme := serve.Scheme(r.Header)
	server := url.URL{Host: r.Host}
	path := rawPath(r)
	variables := make(map[string]string, 24+len(r.Header))
	variables["GATEWAY_INTERFACE"] = "CGI/1.1"
	variables["SERVER_PROTOCOL"] = "HTTP/1.1"
	variables["SERVER_NAME"] = strings.TrimSuffix(r.Host, ":"+server.Port())
	variables["SERVER_PORT"] = cmp.Or(server.Port(), "80")
	variables["REMOTE_ADDR"] = caller
	variables["REMOTE_PORT"] = callerPort
	variables["REQUEST_METHOD"] = r.Method
	variables["REQUEST_SCHEME"] = scheme
	variables["REQUEST_URI"] = path
	variables["SCRIPT_NAME"] = r.Header.Get("X-Forwarded-Prefix")
	variables["PATH_INFO"] = path
	variables["QUERY_STRING"] = r.URL.RawQuery
	variables["CONTENT_LENGTH"] = strconv.FormatInt(r.ContentLength, 10)
	variables["HTTP_HOST"] = r.Host
	variables["FISSION_PARAMS"] = serve.RouteParameters(r.Header).Encode()
	variables["FISSION_CALL"] = callOf(r).key
	if scheme == "https" {
		variables["HTTPS"] = "on"
		variables["SERVER_PORT"] = cmp.Or(server.Port(), "443")
	}
	if r.URL.RawQuery != "" || r.URL.ForceQuery {
		variables["REQUEST_URI"] += "?" + r.URL.RawQuery
	}

	exact := append(make([]byte, 0, 1024), "Host:"+r.Host...)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		separator := ", "
		if name == "Cookie" {
			separator = "; "
		}
		value := strings.Join(r.Header[name], separator)
		if name == "User-Agent" && value == "" {
			continue // ReverseProxy's way to say that there is none.
		}
		exact = append(append(append(append(exact, '\n'), name...), ':'), value...)
		variable := headerVariable(name, r.Header)
		if _, isReserved := reserved[variable]; variable != "" && !isReserved {
			variables[variable] = value
		}
	}
	setLong(variables, "FISSION_HEADERS", string(exact))
	return variables
}

// headerVariable returns the header's name in CGI, or nothing if it must have none.
func headerVariable(name string, all http.Header) string {
	hyphenated := strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
			return c
		}
		return '-'
	}, name)
	switch {
	case name == "Content-Type":
		return "CONTENT_TYPE"
	// HTTP clients take HTTP_PROXY for their setting.
	case name == "Content-Length", name == "Proxy":
		return ""
	// CGI spells A_B as it does A-B. Proxies vouch for headers such as X-Forwarded-For, and remove only that spelling.
	case hyphenated != name && !strings.HasPrefix(name, serve.ParameterPrefix):
		usual := http.CanonicalHeaderKey(hyphenated)
		if all[usual] != nil || strings.HasPrefix(usual, "X-") || strings.HasPrefix(usual, "Content-") {
			return ""
		}
	}
	return "HTTP_" + strings.ToUpper(strings.ReplaceAll(hyphenated, "-", "_"))
}

// setLong spreads a text of any length over the variables NAME_0, NAME_1 and so on.
func setLong(variables map[string]string, name, text string) {
	for i := 0; text != ""; i++ {
		length := min(len(text), 60<<10)
		// PHP's getenv() lists these, and json_encode fails for half a character.
		for end := min(length+utf8.UTFMax, len(text)); length < end && !utf8.RuneStart(text[length]); {
			length++
		}
		variables[name+"_"+strconv.Itoa(i)] = text[:length]
		text = text[length:]
	}
}
