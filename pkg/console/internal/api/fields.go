package api

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// The rules of fields that a schema cannot state.

const (
	day    = 24 * time.Hour
	maxTTL = 3650 * day
	// maxMemory only keeps the arithmetic in range. The profile sets the real bound.
	maxMemory = 1 << 40
)

var (
	ttlForm    = regexp.MustCompile(`^(\d+(?:\.\d+)?)([mhd])$`)
	memoryForm = regexp.MustCompile(`^\d{1,7}(\.\d{1,3})?[MG]i?$`)
)

func parseTTL(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	var length float64
	if parts := ttlForm.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64)
		length = count * float64(map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": day}[parts[2]])
	}
	if length < 1 || length > float64(maxTTL) {
		return 0, problem.Invalid("ttl: write a positive number and m, h or d, such as 30m, 12h or 7d; at most %dd", maxTTL/day)
	}
	return time.Duration(length), nil
}

// parseExpiry is nil for the zero time.
func parseExpiry(at, now time.Time) (*time.Time, error) {
	if at.IsZero() {
		return nil, nil
	}
	if left := at.Sub(now); left <= 0 || left > maxTTL {
		return nil, problem.Invalid("expires_at: it is in the past, or more than %d days ahead", maxTTL/day)
	}
	return &at, nil
}

// parseRoute is nil for an empty text.
func parseRoute(text string) (*route.Route, error) {
	if text == "" {
		return nil, nil
	}
	parsed, err := route.Parse(text)
	if err != nil {
		return nil, problem.Invalid("route: %v", err)
	}
	return &parsed, nil
}

func parseMethods(given []string) (methods []string, err error) {
	known := invoke.Methods()
	for _, method := range given {
		method = strings.ToUpper(strings.TrimSpace(method))
		switch {
		case method == "", slices.Contains(methods, method):
		case slices.Contains(known, method):
			methods = append(methods, method)
		default:
			return nil, problem.Invalid("methods: %.20q is none of %s", method, strings.Join(known, ", "))
		}
	}
	return methods, nil
}

// parseMemory rounds up to whole MiB, and is nil for an empty text.
func parseMemory(text string) (*string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	if !memoryForm.MatchString(text) {
		return nil, problem.Invalid("memory: write a number and Mi or Gi, such as 256Mi or 1Gi")
	}
	quantity := resource.MustParse(text)
	mebibytes := max(1, (min(quantity.Value(), maxMemory)+1<<20-1)>>20)
	return new(resource.NewQuantity(mebibytes<<20, resource.BinarySI).String()), nil
}

// parseCORS writes each origin as a browser sends it, since origins are compared as text.
func parseCORS(given *objects.CORS) (*objects.CORS, error) {
	if given == nil {
		return nil, nil
	}
	parsed := &objects.CORS{Credentials: given.Credentials}
	for _, text := range given.Origins {
		origin, ok := parseOrigin(strings.TrimSpace(text))
		switch {
		case !ok:
			return nil, problem.Invalid("cors.origins: %.100q is neither * nor a scheme and a host, such as https://app.example.com, without a path or a wildcard", text)
		case origin == "*" && given.Credentials:
			return nil, problem.Invalid("cors.origins: browsers refuse * together with credentials; list the origins")
		case !slices.Contains(parsed.Origins, origin):
			parsed.Origins = append(parsed.Origins, origin)
		}
	}
	for _, header := range given.Headers {
		if header = strings.TrimSpace(header); !httpguts.ValidHeaderFieldName(header) {
			return nil, problem.Invalid("cors.headers: %.100q is no name of a header; give each its own entry", header)
		}
		parsed.Headers = append(parsed.Headers, header)
	}
	switch {
	case len(parsed.Origins) == 0 && (parsed.Credentials || len(parsed.Headers) > 0):
		return nil, problem.Invalid("cors.origins: list the origins whose pages may call the function, or send an empty cors to turn it off")
	case len(parsed.Origins) > 0 && len(parsed.Headers) == 0:
		parsed.Headers = []string{"Authorization", "Content-Type"}
	}
	return parsed, nil
}

func parseOrigin(text string) (origin string, ok bool) {
	if text == "*" {
		return text, true
	}
	address, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || address.Scheme == "" || address.Hostname() == "" || strings.Contains(address.Host, "*") ||
		address.User != nil || address.Path != "" || address.RawQuery != "" || address.Fragment != "" {
		return "", false
	}
	host := strings.TrimSuffix(address.Host, map[string]string{"http": ":80", "https": ":443"}[address.Scheme])
	host, err = idna.ToASCII(strings.ToLower(host))
	return address.Scheme + "://" + host, err == nil
}

// preconditionOf reads If-Match and If-None-Match. A proxy that compresses replies makes their ETags weak, and a user
// may leave out the quotes, so both count as the ETag itself.
func preconditionOf(r *server.Request) (precondition objects.Precondition, _ error) {
	tags := strings.Join(r.HTTP.Header.Values("If-Match"), ",")
	for tag := range strings.SplitSeq(tags, ",") {
		if tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`); tag == "*" {
			precondition.Match = append(precondition.Match, tag)
		} else if tag != "" {
			precondition.Match = append(precondition.Match, `"`+tag+`"`)
		}
	}
	const maxLength = 1 << 10
	if r.HTTP.Header["If-Match"] != nil && len(precondition.Match) == 0 || len(tags) > maxLength {
		return precondition, problem.Invalid("If-Match: it is empty, or longer than %d bytes; send the ETag of a GET", maxLength)
	}
	switch none := strings.TrimSpace(r.HTTP.Header.Get("If-None-Match")); none {
	case "", "*":
		precondition.Absent = none != ""
		return precondition, nil
	default:
		return precondition, problem.Invalid("If-None-Match: a change takes only *, which asks that there be no such object yet")
	}
}
