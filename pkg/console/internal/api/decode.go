package api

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

// encoding is the media type of a body.
type encoding string

const (
	noBody   encoding = ""
	anyBody  encoding = "*/*"
	jsonBody encoding = "application/json"
	formBody encoding = "multipart/form-data"
	// queryText stands for the query, which is read like a form.
	queryText encoding = "query"
)

const (
	mostComplaints = 3
	mostFields     = 32
	// longestStructure bounds a field that is no string, which takes many times its length once it is decoded.
	longestStructure = 4 << 10
)

// upload is a file in a form.
type upload struct {
	Name    string
	Content []byte
}

// Schema implements huma.SchemaProvider.
func (upload) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Format: "binary"} }

// decode fills the struct that target points to, by the schema that the OpenAPI document shows for it. A field that
// the schema lacks is refused, and so is one that comes twice.
func (s *server) decode(r *request, e encoding, target any) (err error) {
	registry := s.document.Components.Schemas
	schema := registry.Schema(reflect.TypeOf(target).Elem(), false, "")
	fields := map[string]any{}
	switch e {
	case formBody:
		err = readForm(r, schema, fields)
	case queryText:
		err = readQuery(r.URL.RawQuery, schema, fields)
	default:
		err = readJSON(r.body, schema, fields)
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
		return problem.Invalid("%s", complaints(result.Errors))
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

// complaints quotes no value, which may be a token or a megabyte of code.
func complaints(errs []error) string {
	var texts []string
	for _, err := range errs[:min(len(errs), mostComplaints)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			texts = append(texts, strings.TrimPrefix(fmt.Sprintf("%s: %.200s", detail.Location, detail.Message), ": "))
		}
	}
	return strings.Join(texts, "; ")
}

var errTooManyFields = problem.Invalid("the body has more than the limit of %d fields", mostFields)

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
		case count == mostFields:
			return errTooManyFields
		case property == nil:
			return unknownField("the body", name, schema)
		case passedOver(property):
		case twice:
			return problem.Invalid("%s: the body has this field twice", name)
		case len(value) > longestStructure && value[0] != '"':
			return problem.Invalid("%s: it is longer than the limit of %d bytes", name, longestStructure)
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

func readForm(r *request, schema *huma.Schema, fields map[string]any) error {
	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if params["boundary"] == "" {
		return problem.Invalid("the body must be %s with a boundary and the file archive, as from curl -F archive=@code.zip", formBody)
	}
	form := multipart.NewReader(bytes.NewReader(r.body), params["boundary"])
	for range mostFields + 1 {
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
		case passedOver(property):
		case fields[name] != nil && name != methodsField:
			return problem.Invalid("%s: the form has this field twice", name)
		case property.Format == "binary":
			fields[name] = upload{Name: part.FileName(), Content: content}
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

// refuseUnasked refuses a query, or a body with fields, on a route that takes none.
func refuseUnasked(r *request, op operation, e encoding) error {
	none := &huma.Schema{}
	if op.query == nil && !op.callsFunction {
		if err := readQuery(r.URL.RawQuery, none, nil); err != nil {
			return err
		}
	}
	switch {
	case e != noBody || len(bytes.TrimSpace(r.body)) == 0:
		return nil
	case json.Valid(r.body):
		return readJSON(r.body, none, nil)
	default:
		return problem.Invalid("this route takes no body")
	}
}

// setText leaves text that should be a number, and is none, for the schema to complain of.
func setText(schema *huma.Schema, fields map[string]any, name, text string) {
	text = strings.TrimSpace(text)
	fields[name] = text
	if property := schema.Properties[name]; property.Type == huma.TypeInteger {
		if number, err := strconv.Atoi(text); err == nil {
			fields[name] = float64(number)
		}
	}
}
