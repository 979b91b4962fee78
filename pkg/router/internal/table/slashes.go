package table

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/router/internal/pattern"
)

// heldSlash stands for an encoded slash while a path is matched. It is no UTF-8, so no trigger's path can hold it.
const heldSlash = "\xff"

// LookupSent is [Table.Lookup] for a path that is given both decoded and as it was sent, so that a variable can hold an
// encoded slash: /dept/A%2FP matches /dept/{id}. Everywhere else such a slash counts as any other.
//
// The encoding cannot move a request out of a route's claim, which is about decoded paths: a template's literal beginning
// never matches an encoded slash, so the decoded path begins with it too. Nor can it take a request from the namespace
// whose route the decoded path matches.
func (t *Table[T]) LookupSent(method, host, path, sent string, eligible func(T) bool) Match[T] {
	plain := t.Lookup(method, host, path, eligible)
	if len(sent) == len(path) || strings.Count(sent, "/") == strings.Count(path, "/") || strings.Contains(path, heldSlash) {
		return plain
	}
	// It was decoded once already.
	segmented, _ := url.PathUnescape(strings.ReplaceAll(strings.ReplaceAll(sent, "%2F", heldSlash), "%2f", heldSlash))
	held := t.Lookup(method, host, segmented, eligible)
	if held.Route == nil && plain.Route == nil {
		plain.WrongMethod = plain.WrongMethod || held.WrongMethod
		plain.Allowed |= held.Allowed
		plain.CrossOrigin = cmp.Or(plain.CrossOrigin, held.CrossOrigin)
		return plain
	}
	holdsSlash := slices.ContainsFunc(held.Params, func(p pattern.Param) bool { return strings.Contains(p.Value, heldSlash) })
	if plain.Route != nil && (!holdsSlash || held.Route.Namespace != plain.Route.Namespace) {
		return plain
	}
	held.Rest = strings.ReplaceAll(held.Rest, heldSlash, "/")
	for i := range held.Params {
		held.Params[i].Value = strings.ReplaceAll(held.Params[i].Value, heldSlash, "/")
	}
	return held
}
