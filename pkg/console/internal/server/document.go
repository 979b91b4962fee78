package server

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
)

// document is the OpenAPI document. Its schemas also validate the requests.
type document struct{ *huma.OpenAPI }

func newDocument() document {
	return document{&huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Fission MT console", Version: "1",
			Description: "Outside this base path, " + CallPath + "/<route> takes any of a function's methods, with its owner's token, and gives its reply untouched. " +
				"With any token, the header X-Auth-Env decides between stands that share an issuer.",
		},
		Servers: []*huma.Server{{URL: BasePath}},
		Components: &huma.Components{
			Schemas: huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer),
			SecuritySchemes: map[string]*huma.SecurityScheme{
				"bearer": {Type: "http", Scheme: "bearer"},
				"header": {Type: "apiKey", In: "header", Name: "X-Auth-Token"},
			},
		},
	}}
}

// describe also enters the operation's types in the registry, which requests may then share without a lock.
func (d document) describe(op Operation, handlers []Handler) {
	registry := d.Components.Schemas
	asJSON := func(description string, schema *huma.Schema) *huma.Response {
		return &huma.Response{Description: description, Content: map[string]*huma.MediaType{string(input.JSON): {Schema: schema}}}
	}
	described := &huma.Operation{OperationID: op.ID, Method: op.Method, Path: op.Path, Summary: op.Summary}
	if op.Needs != Nothing {
		described.Security = []map[string][]string{{"bearer": {}}, {"header": {}}}
	}
	if strings.Contains(op.Path, "{name}") {
		described.Parameters = []*huma.Param{{Name: "name", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
	}
	if query := handlers[0].query; query != nil {
		properties := registry.Schema(query, false, "").Properties
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			described.Parameters = append(described.Parameters, &huma.Param{Name: name, In: "query", Schema: properties[name]})
		}
	}

	bodies := map[string]*huma.MediaType{}
	replies := &huma.Schema{}
	for _, h := range handlers {
		replies.AnyOf = append(replies.AnyOf, registry.Schema(h.out, true, ""))
		if h.in != nil {
			bodies[string(h.encoding)] = &huma.MediaType{Schema: registry.Schema(h.in, true, "")}
		} else if h.encoding != input.NoBody {
			bodies[string(h.encoding)] = &huma.MediaType{}
		}
	}
	if len(bodies) > 0 {
		described.RequestBody = &huma.RequestBody{Required: handlers[0].in != nil, Content: bodies}
	}
	if len(handlers) == 1 {
		replies = replies.AnyOf[0]
	}
	status := cmp.Or(op.Status, http.StatusOK)
	described.Responses = map[string]*huma.Response{
		strconv.Itoa(status): asJSON(http.StatusText(status), replies),
		"default":            asJSON("An error", registry.Schema(reflect.TypeFor[failure](), true, "")),
	}
	d.AddOperation(described)
}

// openReplies lets replies gain fields. Requests may hold no others than theirs.
func (d document) openReplies() {
	registry := d.Components.Schemas
	for _, schema := range registry.Map() {
		schema.AdditionalProperties = true
	}
	for _, methods := range d.Paths {
		for _, op := range []*huma.Operation{methods.Post, methods.Put} {
			if op == nil || op.RequestBody == nil {
				continue
			}
			for _, body := range op.RequestBody.Content {
				if body.Schema != nil {
					registry.SchemaFromRef(body.Schema.Ref).AdditionalProperties = false
				}
			}
		}
	}
}
