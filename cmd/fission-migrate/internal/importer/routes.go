package importer

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/internal/annotation"
)

var variable = regexp.MustCompile(`\{[^/]*\}`)

// shape is the same for two of the console's routes that differ only in the names of their variables.
func shape(route string) string { return variable.ReplaceAllString(route, "{}") }

func specText(trigger tenant.Object, field string) string {
	value, _, _ := unstructured.NestedString(trigger.Object, "spec", field)
	return value
}

func prefixOf(trigger tenant.Object) string { return specText(trigger, "prefix") }

// wouldOutrank reports whether the younger of two HTTPTriggers could take requests from the older, if both were made in
// one second. The router prefers the older of two that match, and between two of the same age it goes by their names.
func wouldOutrank(younger, older tenant.Object) bool {
	const priority = "fission.io/route-priority"
	public := func(trigger tenant.Object) bool {
		return cmp.Or(trigger.GetAnnotations()[annotation.Visibility], "public") == "public"
	}
	if younger.GetName() > older.GetName() || !public(younger) || !public(older) || specText(younger, "host") != specText(older, "host") ||
		cmp.Or(younger.GetAnnotations()[priority], "0") != cmp.Or(older.GetAnnotations()[priority], "0") {
		return false
	}
	literalPart := func(trigger tenant.Object) (string, bool) {
		literal, _, isTemplate := strings.Cut(cmp.Or(prefixOf(trigger), specText(trigger, "relativeurl")), "{")
		return literal, isTemplate
	}
	a, aIsTemplate := literalPart(younger)
	b, bIsTemplate := literalPart(older)
	return a == b || aIsTemplate && strings.HasPrefix(b, a) || bIsTemplate && strings.HasPrefix(a, b)
}
