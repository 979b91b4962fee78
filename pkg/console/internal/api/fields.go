package api

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// The rules of fields that a schema cannot state.

const (
	day    = 24 * time.Hour
	maxTTL = 3650 * day
)

var (
	ttlForm   = regexp.MustCompile(`^(\d+(?:\.\d+)?)([mhd])$`)
	routeForm = regexp.MustCompile(`^(/[\pL\pN._~:@+=,-]+)+$`)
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

func checkExpiry(at, now time.Time) error {
	if left := at.Sub(now); left <= 0 || left > maxTTL {
		return problem.Invalid("expires_at: it is in the past, or more than %d days ahead", maxTTL/day)
	}
	return nil
}

// normalRoute lets a route be typed without its first slash, or with a last one.
func normalRoute(text string) string {
	return "/" + strings.TrimSuffix(strings.TrimPrefix(text, "/"), "/")
}

func parseRoute(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	route := normalRoute(text)
	if !routeForm.MatchString(route) || path.Clean(route) != route {
		return "", problem.Invalid("route: write a plain path such as /shop/orders, of letters, digits and . _ ~ : @ + = , - with no template, query or dot segment")
	}
	return route, nil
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
