// Package agenttest stands in for the agents of pods, in tests that have no node.
package agenttest

import (
	"encoding/json"
	"net/http"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Serve answers a sealed call with what answer returns, or with 401 if it is sealed with none of the keys.
func Serve(w http.ResponseWriter, r *http.Request, keys []agentapi.PodKey, answer func(request json.RawMessage) (any, *agentapi.Error)) {
	for _, key := range keys {
		call, err := key.Accept(r)
		var request json.RawMessage
		if err != nil || call.ReadRequest(r.Body, &request) != nil {
			continue
		}
		reply, err := call.SealReply(answer(request))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = w.Write(reply) //nolint:gosec // A sealed reply is no page.
		return
	}
	w.WriteHeader(http.StatusUnauthorized)
}
