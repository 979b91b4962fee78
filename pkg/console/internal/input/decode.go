// Package input reads the fields of a request into a struct. The struct's tags are the rules, and the same ones that
// the OpenAPI document shows.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// Encoding is the media type of a body, or [Query].
type Encoding string

// A route takes one or more of these.
const (
	NoBody Encoding = ""
	// AnyBody is passed on unread.
	AnyBody Encoding = "*/*"
	JSON    Encoding = "application/json"
	Form    Encoding = "multipart/form-data"
	// Query is read like a form.
	Query Encoding = "query"
)

const (
	maxMessages = 3
	maxFields   = 32
	// maxStructure bounds a field that is no string, which takes many times its length once it is decoded.
	maxStructure = 4 << 10
	// repeatable is the one field that a form may hold several times. Its values are joined by commas.
	repeatable = "methods"
)

// Upload is a file in a form.
type Upload struct {
	Name    string
	Content []byte
}

// Schema implements huma.SchemaProvider.
func (Upload) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Format: "binary"} }

// Text is the part of a request that holds fields.
type Text struct {
	Encoding Encoding
	// ContentType names the boundary of a form.
	ContentType string
	Content     []byte
}

// Decode fills the struct that target points to, by its schema in the registry. A field that the schema lacks is
// refused, and so is one that comes twice. The registry must know the struct already, since it has no lock.
func Decode(registry huma.Registry, text Text, target any) (err error) {
	schema := registry.Schema(reflect.TypeOf(target).Elem(), false, "")
	fields := map[string]any{}
	switch text.Encoding {
	case Form:
		err = readForm(text, schema, fields)
	case Query:
		err = readQuery(string(text.Content), schema, fields)
	default:
		err = readJSON(text.Content, schema, fields)
	}
	if err != nil {
		return err
	}
	// Clients that write every field leave an optional one null, empty or 0.
	for name, value := range fields {
		if value == nil || value == "" || value == 0.0 {
			delete(fields, name)
		}
	}
	var result huma.ValidateResult
	huma.Validate(registry, schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, fields, &result)
	if len(result.Errors) > 0 {
		return problem.Invalid("%s", describeErrors(result.Errors))
	}
	valid, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(valid, target)
	}
	if err != nil {
		return problem.Invalid("a field has the wrong form: %.200s", err)
	}
	return nil
}

// describeErrors quotes no value, which may be a token or a megabyte of code.
func describeErrors(errs []error) string {
	var texts []string
	for _, err := range errs[:min(len(errs), maxMessages)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			texts = append(texts, strings.TrimPrefix(fmt.Sprintf("%s: %.200s", detail.Location, detail.Message), ": "))
		}
	}
	return strings.Join(texts, "; ")
}

var errTooManyFields = problem.Invalid("the body has more than the limit of %d fields", maxFields)

func readJSON(body []byte, schema *huma.Schema, fields map[string]any) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil || !utf8.Valid(text) {
		return problem.Invalid("the body is not UTF-8 text; send JSON in that encoding")
	}
	if err := json.Unmarshal(text, &struct{}{}); err != nil {
		return problem.Invalid("the body must be a JSON object: %.200s", err)
	}
	// The decoder cannot fail, since the text is an object or null.
	decoder := json.NewDecoder(bytes.NewReader(text))
	_, _ = decoder.Token()
	for count := 0; decoder.More(); count++ {
		key, _ := decoder.Token()
		name, _ := key.(string)
		var value json.RawMessage
		_ = decoder.Decode(&value)
		_, twice := fields[name]
		switch property := schema.Properties[name]; {
		case count == maxFields:
			return errTooManyFields
		case property == nil:
			return unknownField("the body", name, schema)
		case reportOnly(property):
		case twice:
			return problem.Invalid("%s: the body has this field twice", name)
		case len(value) > maxStructure && value[0] != '"':
			return problem.Invalid("%s: it is longer than the limit of %d bytes", name, maxStructure)
		default:
			var decoded any
			if err := json.Unmarshal(value, &decoded); err != nil {
				return problem.Invalid("%s: it holds a number that is out of range", name)
			}
			fields[name] = decoded
		}
	}
	return nil
}

func readForm(text Text, schema *huma.Schema, fields map[string]any) error {
	_, params, _ := mime.ParseMediaType(text.ContentType)
	if params["boundary"] == "" {
		return problem.Invalid("the body must be %s with a boundary and the file archive, as from curl -F archive=@code.zip", Form)
	}
	form := multipart.NewReader(bytes.NewReader(text.Content), params["boundary"])
	for range maxFields + 1 {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return problem.Invalid("the form is malformed: %.200s", err)
		}
		name := part.FormName()
		switch property := schema.Properties[name]; {
		case property == nil:
			return unknownField("the form", name, schema)
		case reportOnly(property):
		case fields[name] != nil && name != repeatable:
			return problem.Invalid("%s: the form has this field twice", name)
		case property.Format == "binary":
			fields[name] = Upload{Name: part.FileName(), Content: content}
		case fields[name] != nil:
			fields[name] = fmt.Sprintf("%s,%s", fields[name], content)
		default:
			setText(schema, fields, name, string(content))
		}
	}
	return errTooManyFields
}

func readQuery(query string, schema *huma.Schema, fields map[string]any) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return problem.Invalid("the query is malformed: %.200s", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case schema.Properties[name] == nil:
			return unknownField("the query", name, schema)
		case len(values[name]) > 1:
			return problem.Invalid("%s: the query has this field twice", name)
		}
		setText(schema, fields, name, values[name][0])
	}
	return nil
}

// RefuseQuery refuses any field in the query of a route that takes none there.
func RefuseQuery(query string) error { return readQuery(query, &huma.Schema{}, nil) }

// RefuseBody refuses the body of a route that takes none, unless it is blank or JSON without fields.
func RefuseBody(body []byte) error {
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return nil
	case json.Valid(body):
		return readJSON(body, &huma.Schema{}, nil)
	default:
		return problem.Invalid("this route takes no body")
	}
}

// reportOnly tells the fields that a GET only reports, such as created_at. They are ignored, so that what a GET returns
// can be edited and sent back. A read-only field that has a type is a setting: its handler refuses it if it was edited.
func reportOnly(property *huma.Schema) bool { return property.ReadOnly && property.Type == "" }

// setText leaves text that should be a number, and is none, for the schema to refuse.
func setText(schema *huma.Schema, fields map[string]any, name, text string) {
	text = strings.TrimSpace(text)
	fields[name] = text
	if property := schema.Properties[name]; property.Type == huma.TypeInteger {
		if number, err := strconv.Atoi(text); err == nil {
			fields[name] = float64(number)
		}
	}
}
