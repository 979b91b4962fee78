package neighbor

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// maxMessageBytes bounds what is passed on of a runtime's message.
const maxMessageBytes = 8 << 10

// Function is what a runtime is told to load. Its JSON is the body of the stock protocol's second version.
type Function struct {
	Path       string `json:"filepath"`
	EntryPoint string `json:"functionName"`
	// URL is always empty, but a stock runtime may expect the field.
	URL                string          `json:"url"`
	Metadata           json.RawMessage `json:"FunctionMetadata"`
	EnvironmentVersion int             `json:"envVersion"`
	Extensions
}

// Extensions are for runtimes that have named them as features.
type Extensions struct {
	Credential *agentapi.Credential `json:"credential,omitempty"`
	Variables  map[string]string    `json:"variables,omitempty"`
}

// Load has the runtime load a function. It waits for the runtime to listen, but sends the request only once, because
// loading runs the function's code.
func (c Client) Load(ctx context.Context, function Function) error {
	path, contentType, body, err := function.request()
	if err != nil {
		return err
	}
	conn, _, err := c.connect(ctx)
	if err != nil {
		return err
	}
	response, err := c.send(ctx, conn, http.MethodPost, path, http.Header{"Content-Type": {contentType}}, body)
	if err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return failure.New(agentapi.LoadFailed,
			"the runtime died while it loaded the function, or hung up without an answer; the code may exit or crash as it loads, or need more memory")
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	if words := failure.Words(response.Body, maxMessageBytes); words != "" {
		return failure.New(agentapi.LoadFailed, "%s", words)
	}
	return failure.New(agentapi.LoadFailed, "the runtime answered POST %s with the status %d and no message; see its log", path, response.StatusCode)
}

func (f Function) request() (path, contentType string, body []byte, err error) {
	var content any
	switch {
	case f.EnvironmentVersion >= 2:
		path, content = "/v2/specialize", f
	case f.Credential != nil || len(f.Variables) > 0:
		path, content = "/specialize", f.Extensions
	default:
		return "/specialize", "text/plain", nil, nil
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	// A variable that holds XML would else grow several times over.
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(content)
	return path, "application/json", encoded.Bytes(), err
}
