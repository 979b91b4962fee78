package input

import (
	"encoding/json"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// DecodeQuery fills the struct that target points to. Its fields are written as those of a form.
func DecodeQuery(registry huma.Registry, query string, target any) error {
	o := newObject(structOf(target))
	if err := o.readQuery(query); err != nil {
		return err
	}
	return o.fill(registry, target)
}

// RefuseQuery refuses any field in the query of a route that takes none there.
func RefuseQuery(query string) error { return object{}.readQuery(query) }

func (o object) readQuery(query string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return problem.Invalid("the query is malformed: %.200s", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, text := range values[name] {
			if err := o.readText("the query", name, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkName refuses a field of a form or a query that is unknown, or that comes twice and is no array.
func (o object) checkName(place, name string) error {
	field, known := o.fields[name]
	switch {
	case !known:
		return o.unknownField(place, name)
	case o.seen[name] && indirect(field.Type).Kind() != reflect.Slice:
		return problem.Invalid("%s: %s has this field twice", name, place)
	default:
		return nil
	}
}

// readText reads one field of a form or a query.
func (o object) readText(place, name, text string) error {
	if err := o.checkName(place, name); err != nil || isReadOnly(o.fields[name]) {
		return err
	}
	if !utf8.ValidString(text) {
		return problem.Invalid("%s: it is not UTF-8 text", name)
	}
	value, err := parseText(name, o.fields[name], strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")))
	if err != nil {
		return err
	}
	if more, isArray := value.([]any); isArray {
		earlier, _ := o.values[name].([]any)
		if len(earlier)+len(more) > maxEntries {
			return tooManyEntries(name)
		}
		value = append(append([]any{}, earlier...), more...)
	}
	o.set(name, value)
	return nil
}

// parseText leaves text that should be a number or a boolean, and is none, for the schema to refuse.
func parseText(name string, field reflect.StructField, text string) (any, error) {
	switch t := indirect(field.Type); {
	case text == "":
	case isObject(t), t.Kind() == reflect.Slice && text[0] == '[':
		// The syntax error would quote a part of the value.
		if !json.Valid([]byte(text)) {
			return nil, problem.Invalid("%s: it is not valid JSON; check that your shell leaves its quotes alone", name)
		}
		if err := checkSurrogates(name, []byte(text)); err != nil {
			return nil, err
		}
		return readField(name, field, json.RawMessage(text))
	case t.Kind() == reflect.Slice:
		return splitAtCommas(text), nil
	case t.Kind() == reflect.Bool:
		if truth, err := strconv.ParseBool(text); err == nil {
			return truth, nil
		}
	case reflect.Zero(t).CanInt():
		if number, err := strconv.Atoi(text); err == nil {
			return float64(number), nil
		}
	}
	return text, nil
}

func splitAtCommas(text string) []any {
	items := []any{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
