package cors_test

import (
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
)

func from(origin string) *http.Request { return &http.Request{Header: http.Header{"Origin": {origin}}} }

func TestWithoutAConfigurationTheFunctionDecides(t *testing.T) {
	policy, err := cors.New(nil, nil)
	require.NoError(t, err)
	header := http.Header{"Access-Control-Allow-Origin": {"*"}}
	policy.Decorate(header, from("https://app.test"))
	assert.Equal(t, http.Header{"Access-Control-Allow-Origin": {"*"}}, header)
	assert.False(t, policy.Preflight(http.Header{}, from("https://app.test")))
}

func TestAnAnswerThatDependsOnTheOriginSaysSo(t *testing.T) {
	policy, err := cors.New(&fv1.HTTPTriggerCorsConfig{AllowOrigins: []string{"https://app.test"}}, []string{http.MethodPut})
	require.NoError(t, err)

	header := http.Header{}
	assert.True(t, policy.Preflight(header, from("https://app.test")))
	assert.Equal(t, http.Header{
		"Access-Control-Allow-Origin": {"https://app.test"}, "Access-Control-Allow-Methods": {"PUT"}, "Vary": {"Origin"},
	}, header)

	header = http.Header{"Access-Control-Allow-Origin": {"*"}, "Vary": {"Accept"}}
	policy.Decorate(header, from("https://other.test"))
	cors.Expose(header, "Retry-After")
	assert.Equal(t, http.Header{"Vary": {"Accept", "Origin"}}, header)
}
