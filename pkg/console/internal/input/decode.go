// Package input reads the fields of a request into a struct. The struct's tags are the rules, and the same ones that
// the OpenAPI document shows.
//
// A field that is null, "" or 0 is taken as left out, since many clients write every field. A pointer keeps its 0, and
// a *string with the tag nullable:"true" keeps its "". An empty map or array is kept, and is not nil.
package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// Encoding is the media type of a body.
type Encoding string

// A route takes one or more of these.
const (
	NoBody Encoding = ""
	// AnyBody is passed on unread.
	AnyBody Encoding = "*/*"
	JSON    Encoding = "application/json"
	Form    Encoding = "multipart/form-data"
)

const (
	maxMessages = 3
	maxFields   = 32
)

var errTooManyFields = problem.Invalid("the body has more than the limit of %d fields", maxFields)

// object holds what has been read for one struct, by the names that its fields have in JSON.
type object struct {
	fields map[string]reflect.StructField
	values map[string]any
	// seen also has the fields that were taken as left out.
	seen map[string]bool
}

func newObject(t reflect.Type) object {
	o := object{fields: map[string]reflect.StructField{}, values: map[string]any{}, seen: map[string]bool{}}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			o.fields[name] = field
		}
	}
	return o
}

// set keeps the value, unless it is taken as left out.
func (o object) set(name string, value any) {
	field := o.fields[name]
	isPointer := field.Type.Kind() == reflect.Pointer
	keepsEmpty := isPointer && field.Type.Elem().Kind() == reflect.String && field.Tag.Get("nullable") == "true"
	o.seen[name] = true
	if value == nil || value == "" && !keepsEmpty || value == 0.0 && !isPointer {
		return
	}
	o.values[name] = value
}

// fill validates the values, and stores them in the struct that target points to. The registry must know the struct
// already, since it has no lock.
func (o object) fill(registry huma.Registry, target any) error {
	// An empty string that was kept asks for the default, so the field's pattern does not apply to it.
	checked := make(map[string]any, len(o.values))
	for name, value := range o.values {
		if value == "" {
			value = nil
		}
		checked[name] = value
	}
	var result huma.ValidateResult
	huma.Validate(registry, schemaOf(registry, target), huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, checked, &result)
	if len(result.Errors) > 0 {
		return problem.Invalid("%s", describeErrors(result.Errors))
	}
	valid, err := json.Marshal(o.values)
	if err == nil {
		err = json.Unmarshal(valid, target)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return problem.Invalid("%s: it holds a number that is out of range", mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:])
	} else if err != nil {
		return problem.Invalid("a field has the wrong form: %.200s", err)
	}
	return nil
}

func structOf(target any) reflect.Type { return reflect.TypeOf(target).Elem() }

func schemaOf(registry huma.Registry, target any) *huma.Schema {
	return registry.Schema(structOf(target), false, "")
}

// describeErrors quotes no value, which may be a token or a megabyte of code.
func describeErrors(errs []error) string {
	var texts []string
	for _, err := range errs[:min(len(errs), maxMessages)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			texts = append(texts, strings.TrimPrefix(fmt.Sprintf("%.100s: %.200s", detail.Location, detail.Message), ": "))
		}
	}
	return strings.Join(texts, "; ")
}

// isReadOnly tells the fields that a GET only reports, such as created_at. They are ignored, so that what a GET returns
// can be edited and sent back.
func isReadOnly(field reflect.StructField) bool { return field.Tag.Get("readOnly") == "true" }

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
