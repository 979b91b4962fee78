package server

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"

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
			Description: "Outside this base path, " + CallPath + "/<route> takes any of a function's methods, with a token or a key of its tenant, and gives its reply untouched. " +
				"With any token, the header X-Auth-Env decides between stands that share an issuer. " +
				"The header " + TenantHeader + " chooses among the tenants that GET /me lists, and x-role is the least role that a route takes there. " +
				"With the header " + createTenantHeader + ": false, a request that would make a tenant gets 410 instead.",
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

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// describe also enters the operation's types in the registry, which requests may then share without a lock.
func (d document) describe(op Operation, handlers []Handler) {
	described := &huma.Operation{
		OperationID: op.ID, Method: op.Method, Path: op.Path, Summary: op.Summary,
		Parameters: d.parameters(op, handlers), RequestBody: d.requestBody(handlers), Responses: d.responses(op, handlers),
	}
	if op.Needs != Nothing {
		described.Security = []map[string][]string{{"bearer": {}}, {"header": {}}}
	}
	if op.concernsTenant() {
		described.Extensions = map[string]any{"x-role": op.need().Role}
	}
	d.AddOperation(described)
}

func (d document) parameters(op Operation, handlers []Handler) (parameters []*huma.Param) {
	for _, match := range pathParameter.FindAllStringSubmatch(op.Path, -1) {
		parameters = append(parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	queried := map[string]*huma.Schema{}
	for _, h := range handlers {
		if h.query != nil {
			maps.Copy(queried, d.Components.Schemas.Schema(h.query, false, "").Properties)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queried)) {
		parameters = append(parameters, &huma.Param{Name: name, In: "query", Schema: queried[name]})
	}
	if op.Conditional {
		parameters = append(parameters, &huma.Param{
			Name: "If-Match", In: "header", Schema: &huma.Schema{Type: huma.TypeString},
			Description: "An ETag from an earlier reply. If the object has changed since, nothing is done, and the status is 412",
		})
	}
	return parameters
}

func (d document) requestBody(handlers []Handler) *huma.RequestBody {
	registry := d.Components.Schemas
	bodies := map[string]*huma.MediaType{}
	for _, h := range handlers {
		if h.in != nil {
			bodies[string(h.encoding)] = &huma.MediaType{Schema: registry.Schema(h.in, true, "")}
		} else if h.encoding != input.NoBody {
			bodies[string(h.encoding)] = &huma.MediaType{}
		}
	}
	if len(bodies) == 0 {
		return nil
	}
	first := handlers[0]
	required := first.encoding == input.Form || first.in != nil && len(registry.Schema(first.in, false, "").Required) > 0
	return &huma.RequestBody{Required: required, Content: bodies}
}

func (d document) responses(op Operation, handlers []Handler) map[string]*huma.Response {
	responses := map[string]*huma.Response{"default": {Description: "An error", Content: d.content(reflect.TypeFor[failure]())}}
	var types []reflect.Type
	for _, h := range handlers {
		if !slices.Contains(types, h.out) {
			types = append(types, h.out)
		}
	}
	for _, status := range append([]int{cmp.Or(op.Status, http.StatusOK)}, op.AlsoStatus...) {
		responses[strconv.Itoa(status)] = &huma.Response{Description: http.StatusText(status), Content: d.content(types...)}
	}
	if op.Streams != "" {
		responses[strconv.Itoa(http.StatusOK)].Content[op.Streams] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	}
	return responses
}

// content describes a reply that is of any of the types.
func (d document) content(types ...reflect.Type) map[string]*huma.MediaType {
	if types[0] == reflect.TypeFor[Download]() {
		return map[string]*huma.MediaType{zipType: {Schema: &huma.Schema{Format: "binary"}}}
	}
	schema := &huma.Schema{}
	for _, t := range types {
		schema.AnyOf = append(schema.AnyOf, d.Components.Schemas.Schema(t, true, ""))
	}
	if len(types) == 1 {
		schema = schema.AnyOf[0]
	}
	return map[string]*huma.MediaType{string(input.JSON): {Schema: schema}}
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
