package invoke

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxSubpathBytes = 2048
	maxWeight       = 100
)

// Route is where a trigger's calls go within its namespace.
type Route struct {
	Method string
	// Suffix is the escaped subpath and query, which follow a [Target.Path].
	Suffix string

	functions   []weighted
	totalWeight int
}

type weighted struct {
	name   string
	weight int
}

// NewRoute validates a trigger's fields, and returns their route. The method defaults to POST. An error is for the
// tenant to read, and names the field.
func NewRoute(reference fv1.FunctionReference, method, subpath string) (Route, error) {
	route := Route{Method: strings.ToUpper(cmp.Or(method, http.MethodPost))}
	methods := Methods()
	if !slices.Contains(methods, route.Method) {
		return Route{}, fmt.Errorf("method must be one of %s, not %q", strings.Join(methods, ", "), method)
	}
	suffix, err := escapeSubpath(subpath)
	if err != nil {
		return Route{}, err
	}
	route.Suffix = suffix

	weights := reference.FunctionWeights
	if reference.Type != fv1.FunctionReferenceTypeFunctionWeights {
		weights = map[string]int{reference.Name: maxWeight}
	}
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return Route{}, fmt.Errorf("functionref: no function can have the name %q", name)
		}
		if weights[name] < 0 || weights[name] > maxWeight {
			return Route{}, fmt.Errorf("functionref: the weight of %s must be from 0 to %d, not %d", name, maxWeight, weights[name])
		}
		route.functions = append(route.functions, weighted{name: name, weight: weights[name]})
		route.totalWeight += weights[name]
	}
	if route.totalWeight == 0 {
		return Route{}, errors.New("functionref: functionweights gives no function a weight above 0")
	}
	return route, nil
}

// Pick draws the function for one call, by the weights.
func (r Route) Pick() string {
	rest := r.functions
	draw := rand.IntN(r.totalWeight) //nolint:gosec // A share of calls is no secret.
	for draw >= rest[0].weight {
		draw -= rest[0].weight
		rest = rest[1:]
	}
	return rest[0].name
}

// escapeSubpath keeps a query and the escapes that the subpath has, and escapes what a URL cannot hold.
func escapeSubpath(subpath string) (string, error) {
	if len(subpath) > maxSubpathBytes {
		return "", fmt.Errorf("subpath is longer than the limit of %d bytes", maxSubpathBytes)
	}
	var escaped strings.Builder
	for i, c := range []byte(subpath) {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~!$&'()*+,;=:@/?", c) >= 0
		if c == '%' {
			_, err := url.PathUnescape(subpath[i:min(i+3, len(subpath))])
			plain = err == nil
		}
		if plain {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	suffix := "/" + strings.TrimPrefix(escaped.String(), "/")

	// The router cleans no path, but a proxy in front of it might.
	path, _, _ := strings.Cut(suffix, "?")
	path, err := url.PathUnescape(path)
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	if err != nil || slices.Contains(segments, "..") || slices.Contains(segments, ".") {
		return "", fmt.Errorf("subpath may have no segment \".\" or \"..\", as %q does", subpath)
	}
	return suffix, nil
}

// Methods are those with which a function can be called.
func Methods() []string {
	return []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}
}
