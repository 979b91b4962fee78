package input

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// A structure takes many times its length once it is decoded.
const (
	// maxStructure bounds an array or an object, unless its field has the tag large:"true".
	maxStructure = 64 << 10
	// maxEntries bounds any array or map.
	maxEntries = 2000
)

// wrongType stands for an array or an object where none belongs, and is left for the schema to refuse. Since such a
// value is never decoded, JSON nests no deeper than the Go types do.
type wrongType struct{}

// DecodeJSON fills the struct that target points to. A blank body will do if the struct requires no field.
func DecodeJSON(registry huma.Registry, body []byte, target any) error {
	o := newObject(structOf(target))
	if len(bytes.TrimSpace(body)) > 0 || len(schemaOf(registry, target).Required) > 0 {
		if err := o.readBody(body); err != nil {
			return err
		}
	}
	return o.fill(registry, target)
}

// RefuseBody refuses the body of a route that takes none, unless it is blank or JSON without fields.
func RefuseBody(body []byte) error {
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return nil
	case json.Valid(body):
		return object{}.readBody(body)
	default:
		return problem.Invalid("this route takes no body")
	}
}

func (o object) readBody(body []byte) error {
	text, ok := toUTF8(body)
	if !ok {
		return problem.Invalid("the body is not UTF-8 text; send JSON in that encoding")
	}
	if err := json.Unmarshal(text, &struct{}{}); err != nil {
		return problem.Invalid("the body must be a JSON object: %.200s", err)
	}
	if err := checkSurrogates("the body", text); err != nil {
		return err
	}
	return o.readMembers("", text)
}

// readMembers takes a valid JSON object. Its path is empty for the body, and otherwise such as "cors".
func (o object) readMembers(path string, text []byte) error {
	place, prefix := "the body", ""
	if path != "" {
		place, prefix = path, path+"."
	}
	count := 0
	return eachMember(text, func(name string, raw json.RawMessage) error {
		count++
		field, known := o.fields[name]
		switch {
		case count > maxFields:
			return errTooManyFields
		case !known:
			return o.unknownField(place, name)
		case isReadOnly(field):
			return nil
		case o.seen[name]:
			return problem.Invalid("%s%s: %s has this field twice", prefix, name, place)
		}
		value, err := readField(prefix+name, field, raw)
		o.set(name, value)
		return err
	})
}

// readField takes valid JSON that begins with no space, as readValue does.
func readField(path string, field reflect.StructField, raw json.RawMessage) (any, error) {
	if len(raw) > maxStructure && raw[0] != '"' && field.Tag.Get("large") != "true" {
		return nil, problem.Invalid("%s: it is longer than the limit of %d bytes", path, maxStructure)
	}
	return readValue(path, indirect(field.Type), raw)
}

func readValue(path string, t reflect.Type, raw json.RawMessage) (any, error) {
	switch {
	case raw[0] == '[' && t.Kind() == reflect.Slice:
		return readArray(path, indirect(t.Elem()), raw)
	case raw[0] == '{' && t.Kind() == reflect.Map:
		return readMap(path, indirect(t.Elem()), raw)
	case raw[0] == '{' && isObject(t):
		nested := newObject(t)
		return nested.values, nested.readMembers(path, raw)
	case raw[0] == '[' || raw[0] == '{':
		return wrongType{}, nil
	}
	var scalar any
	if err := json.Unmarshal(raw, &scalar); err != nil {
		return nil, problem.Invalid("%s: it holds a number that is out of range", path)
	}
	return scalar, nil
}

// isObject tells the types that are objects in JSON. A time is a struct, but is written as a string.
func isObject(t reflect.Type) bool {
	return t.Kind() == reflect.Map || t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func readArray(path string, element reflect.Type, text []byte) ([]any, error) {
	values := []any{}
	err := eachMember(text, func(_ string, raw json.RawMessage) error {
		if len(values) == maxEntries {
			return tooManyEntries(path)
		}
		value, err := readValue(fmt.Sprintf("%s[%d]", path, len(values)), element, raw)
		values = append(values, value)
		return err
	})
	return values, err
}

func readMap(path string, element reflect.Type, text []byte) (map[string]any, error) {
	values := map[string]any{}
	err := eachMember(text, func(key string, raw json.RawMessage) (err error) {
		if _, twice := values[key]; twice {
			return problem.Invalid("%s: it has the key %.80q twice", path, key)
		} else if len(values) == maxEntries {
			return tooManyEntries(path)
		}
		values[key], err = readValue(fmt.Sprintf("%s.%.80s", path, key), element, raw)
		return err
	})
	return values, err
}

func tooManyEntries(path string) error {
	return problem.Invalid("%s: it has more than the limit of %d entries", path, maxEntries)
}

// eachMember visits what a valid JSON object or array holds, or nothing for null. In an array the key is empty.
func eachMember(text []byte, visit func(key string, value json.RawMessage) error) error {
	// The decoder cannot fail, since the text is valid.
	decoder := json.NewDecoder(bytes.NewReader(text))
	opening, _ := decoder.Token()
	for opening != nil && decoder.More() {
		var key string
		if opening == json.Delim('{') {
			token, _ := decoder.Token()
			key, _ = token.(string)
		}
		var value json.RawMessage
		_ = decoder.Decode(&value)
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}
