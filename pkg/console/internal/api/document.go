package api

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

func newDocument() *huma.OpenAPI {
	return &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Fission MT console", Version: "1",
			Description: "Outside this base path, " + directPath + "/<route> takes any of a function's methods, with its owner's token, and gives its reply untouched. " +
				"With any token, the header X-Auth-Env decides between stands that share an issuer.",
		},
		Servers: []*huma.Server{{URL: basePath}},
		Components: &huma.Components{
			Schemas: huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer),
			SecuritySchemes: map[string]*huma.SecurityScheme{
				"bearer": {Type: "http", Scheme: "bearer"},
				"header": {Type: "apiKey", In: "header", Name: "X-Auth-Token"},
			},
		},
	}
}

// describe also enters the operation's types in the registry, which requests may then share without a lock.
func (s *server) describe(op operation, variants []variant) {
	registry := s.document.Components.Schemas
	asJSON := func(description string, schema *huma.Schema) *huma.Response {
		return &huma.Response{Description: description, Content: map[string]*huma.MediaType{string(jsonBody): {Schema: schema}}}
	}
	described := &huma.Operation{OperationID: op.id, Method: op.method, Path: op.path, Summary: op.summary}
	if op.needs != nothing {
		described.Security = []map[string][]string{{"bearer": {}}, {"header": {}}}
	}
	if strings.Contains(op.path, "{name}") {
		described.Parameters = []*huma.Param{{Name: "name", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
	}
	if op.query != nil {
		properties := registry.Schema(op.query, false, "").Properties
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			described.Parameters = append(described.Parameters, &huma.Param{Name: name, In: "query", Schema: properties[name]})
		}
	}

	bodies, replies := map[string]*huma.MediaType{}, &huma.Schema{}
	for _, v := range variants {
		replies.AnyOf = append(replies.AnyOf, registry.Schema(v.out, true, ""))
		if v.in != nil {
			bodies[string(v.encoding)] = &huma.MediaType{Schema: registry.Schema(v.in, true, "")}
		} else if v.encoding != noBody {
			bodies[string(v.encoding)] = &huma.MediaType{}
		}
	}
	if len(bodies) > 0 {
		described.RequestBody = &huma.RequestBody{Required: variants[0].in != nil, Content: bodies}
	}
	if len(variants) == 1 {
		replies = replies.AnyOf[0]
	}
	status := cmp.Or(op.status, http.StatusOK)
	described.Responses = map[string]*huma.Response{
		strconv.Itoa(status): asJSON(http.StatusText(status), replies),
		"default":            asJSON("An error", registry.Schema(reflect.TypeFor[failure](), true, "")),
	}
	s.document.AddOperation(described)

}

// openReplies lets replies gain fields. Requests may hold no others than theirs.
func (s *server) openReplies() {
	registry := s.document.Components.Schemas
	for _, schema := range registry.Map() {
		schema.AdditionalProperties = true
	}
	for _, methods := range s.document.Paths {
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

func (s *server) documentRoute() {
	s.add(operation{id: "getOpenAPI", method: http.MethodGet, path: "/openapi.json", summary: "This document", needs: nothing},
		bare(func(*request) (any, error) { return s.document, nil }))
}
