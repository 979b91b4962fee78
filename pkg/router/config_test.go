package router

import (
	"testing"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/role"
)

func configFrom(t *testing.T, variables map[string]string) Config {
	t.Helper()
	cfg := Config{PublicAddr: "127.0.0.1:8888", InternalAddr: "127.0.0.1:8889", ExecutorURL: "http://127.0.0.1:1"}
	require.NoError(t, env.ParseWithOptions(&cfg, env.Options{Environment: variables}))
	return cfg
}

func TestABadSettingIsNamed(t *testing.T) {
	require.NoError(t, configFrom(t, map[string]string{}).validate())
	for variable, value := range map[string]string{
		"ROUTER_ROUND_TRIP_MAX_RETRIES":             "0",
		"ROUTER_ROUND_TRIP_KEEP_ALIVE_TIME":         "-1s",
		"ROUTER_ROUND_TRIP_MAX_IDLE_CONNS_PER_HOST": "0",
		"ROUTER_STREAM_IDLE_TIMEOUT":                "0s",
		"ROUTER_TENANT_DOMAIN":                      "*.fn.example.com",
		"ROUTER_FUNCTION_QUEUE_LIMIT":               "0",
		"ROUTER_TENANT_QUEUE_LIMIT":                 "-1",
	} {
		require.ErrorContains(t, configFrom(t, map[string]string{variable: value}).validate(), variable)
	}

	err := Config{AuthEnabled: true, ExecutorURL: "executor"}.validate()
	for _, name := range []string{"--routerPort", "--routerInternalPort", "--executorUrl", "authUriPath", "jwtExpiryTime", "AUTH_USERNAME", "AUTH_PASSWORD", "JWT_SIGNING_KEY"} {
		require.ErrorContains(t, err, name)
	}

	_, err = exposeOptions(role.Config{}, Config{DefaultGateway: "a/b/c"})
	assert.ErrorContains(t, err, "GATEWAY_DEFAULT_PARENTREF")
}
