package agentapi_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

var key = agentapi.NewPodKey([]byte("tenant"), "pod")

func newCall(t *testing.T, request string) (agentapi.Call, []byte) {
	call, body, err := key.NewCall(agentapi.FetchPath, request)
	require.NoError(t, err)
	return call, body
}

func post(path, seal string, length int) *http.Request {
	request := httptest.NewRequest(http.MethodPost, path, nil)
	request.ContentLength = int64(length)
	request.Header.Set(agentapi.SealHeader, seal)
	return request
}

func TestACallAndItsReplyOpenAtTheOtherEnd(t *testing.T) {
	sent, body := newCall(t, "a password")
	assert.NotContains(t, string(body), "a password")
	received, err := key.Accept(post(agentapi.FetchPath, sent.Seal, len(body)))
	require.NoError(t, err)
	var request, result string
	require.NoError(t, received.ReadRequest(bytes.NewReader(body), &request))
	assert.Equal(t, "a password", request)

	reply, err := received.SealReply("a token", nil)
	require.NoError(t, err)
	assert.NotContains(t, string(reply), "a token")
	require.NoError(t, sent.ReadReply(bytes.NewReader(reply), &result))
	assert.Equal(t, "a token", result)

	failure := &agentapi.Error{Code: agentapi.Refused, Message: "no"}
	reply, err = received.SealReply(nil, failure)
	require.NoError(t, err)
	assert.Equal(t, failure, sent.ReadReply(bytes.NewReader(reply), &result))
}

func TestASealHoldsForOnePodPathAndLength(t *testing.T) {
	call, body := newCall(t, "request")
	for name, test := range map[string]struct {
		key     agentapi.PodKey
		request *http.Request
	}{
		"another pod":    {agentapi.NewPodKey([]byte("tenant"), "other"), post(agentapi.FetchPath, call.Seal, len(body))},
		"another tenant": {agentapi.NewPodKey([]byte("other"), "pod"), post(agentapi.FetchPath, call.Seal, len(body))},
		"another path":   {key, post(agentapi.UploadPath, call.Seal, len(body))},
		"longer":         {key, post(agentapi.FetchPath, call.Seal, len(body)+1)},
		"chunked":        {key, post(agentapi.FetchPath, call.Seal, -1)},
		"no seal":        {key, post(agentapi.FetchPath, "", len(body))},
		"padded seal":    {key, post(agentapi.FetchPath, call.Seal+"==", len(body))},
	} {
		_, err := test.key.Accept(test.request)
		assert.ErrorIs(t, err, agentapi.ErrNotSealed, name)
	}
}

func TestABodyOpensOnlyAsWhatItWasSealedFor(t *testing.T) {
	call, body := newCall(t, "same")
	other, otherBody := newCall(t, "same")
	otherReply, err := other.SealReply(nil, nil)
	require.NoError(t, err)
	changed := bytes.Clone(body)
	changed[len(changed)/2] ^= 1

	for _, request := range [][]byte{otherBody, changed, body[:len(body)-1], nil} {
		assert.ErrorIs(t, call.ReadRequest(bytes.NewReader(request), new(string)), agentapi.ErrNotSealed)
	}
	for _, reply := range [][]byte{otherReply, body, []byte(`{"result":null}`), nil} {
		assert.ErrorIs(t, call.ReadReply(bytes.NewReader(reply), nil), agentapi.ErrNotSealed)
	}
}

func TestCallsAndRepliesAreBounded(t *testing.T) {
	_, _, err := key.NewCall(agentapi.FetchPath, make([]byte, agentapi.MaxRequestBytes*3/4))
	assert.ErrorContains(t, err, "limited to 64 MiB")

	call, _ := newCall(t, "request")
	reply, err := call.SealReply(strings.Repeat("x", 128<<10), nil)
	require.NoError(t, err)
	assert.ErrorIs(t, call.ReadReply(bytes.NewReader(reply), nil), agentapi.ErrNotSealed)
}

func TestOnlyAnAgentsErrorIsReadFromATerminationMessage(t *testing.T) {
	assert.Equal(t, &agentapi.Error{Code: agentapi.LoadFailed, Message: "no"}, agentapi.ParseTermination(`{"code":"LoadFailed","message":"no"}`))
	for _, message := range []string{"", "panic: no", `{"message":"no"}`, `{"code":"LoadFailed","mess`} {
		assert.Nil(t, agentapi.ParseTermination(message), message)
	}
}
