package profile_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

func TestThereIsAlwaysAnIsolatedDefault(t *testing.T) {
	for _, text := range []string{"", "null", "{}", "default:", "gold: {network: open}"} {
		set, err := profile.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, &profile.Profile{
			Name: "default", Network: profile.Isolated, PodSecurity: "baseline", LogRetention: metav1.Duration{Duration: 168 * time.Hour},
			Limits: profile.Limits{Routes: 1000, Timers: 1000, Watches: 100, OpenRequests: 3000, FunctionPods: 1000, CacheMiB: 32, LogLinesPerSecond: 1000, LogMiBPerDay: 100},
		}, set[profile.DefaultName], text)
	}
}

func TestALimitOnWhatTenantsShareCanBeChangedButNotTurnedOff(t *testing.T) {
	set, err := profile.Parse("gold: {routes: 5000, timers: 3, openRequests: 0}")
	require.NoError(t, err)
	assert.Equal(t, profile.Limits{Routes: 5000, Timers: 3, Watches: 100, OpenRequests: 3000, FunctionPods: 1000, CacheMiB: 32, LogLinesPerSecond: 1000, LogMiBPerDay: 100}, set["gold"].Limits)
}

func TestAProfileInheritsNothingFromTheDefault(t *testing.T) {
	set, err := profile.Parse(`
default: {network: open, podSecurity: privileged, builds: 2}
gold: {quota: {pods: 3, limits.cpu: 0.5}, requestsPerSecond: 0.5, storage: 5Gi}`)
	require.NoError(t, err)
	gold := set["gold"]
	assert.Equal(t, []any{"gold", profile.Isolated, "baseline", 0}, []any{gold.Name, gold.Network, gold.PodSecurity, gold.Builds})
	assert.EqualValues(t, 3, gold.Quota.Pods().Value())
	assert.Equal(t, "500m", new(gold.Quota["limits.cpu"]).String())
	assert.InDelta(t, 0.5, gold.RequestsPerSecond, 0)
	assert.EqualValues(t, 5<<30, gold.Storage.Value())
}

func TestABadProfileIsRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"gold: {network: closed}":                                      `profile "gold": network is "closed"`,
		"gold: {podSecurity: strict}":                                  `profile "gold": podSecurity is "strict"`,
		"gold: {builds: -1}":                                           "negative",
		"gold: {routes: -1}":                                           "routes must not be negative",
		"gold: {storage: -1Gi}":                                        "negative",
		"gold: {requestsPerSecond: -1}":                                "negative",
		"gold: {quotas: {pods: 1}}":                                    `unknown field "quotas"`,
		"gold: {quota: {pods: many}}":                                  "quantities must match",
		"gold: {quota: {function: 1}}":                                 `profile "gold": quota.function: "function" is no resource`,
		"gold: {quota: {functions: 1, count/functions.fission.io: 2}}": "the limit of functions is also given as 2",
		"[gold]": "cannot unmarshal",
	} {
		_, err := profile.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestATenantThatNamesNoProfileGetsTheDefaultInForce(t *testing.T) {
	tenant, _ := tenanttest.New(t)
	var none *profile.Store
	assert.Equal(t, profile.Isolated, none.Of(tenant).Network)

	set, err := profile.Parse("{default: {builds: 2}, gold: {builds: 9}}")
	require.NoError(t, err)
	var store profile.Store
	store.Use(set)
	assert.Equal(t, 2, store.Of(tenant).Builds)
}

func TestWithoutItsProfileATenantKeepsItsLastLimitsOrGetsTheStrictest(t *testing.T) {
	var store profile.Store
	use := func(text string) {
		set, err := profile.Parse(text)
		require.NoError(t, err)
		delete(set, profile.DefaultName)
		store.Use(set)
	}
	known, _ := tenanttest.New(t)
	set, err := profile.Parse("default: {requestsPerSecond: 500, builds: 4, storage: 1Gi, routes: 7}")
	require.NoError(t, err)
	store.Use(set)
	last := *store.Of(known)

	use("{slow: {requestsPerSecond: 2.5, routes: 5000}, few: {timers: 3}}")
	last.Unknown = true
	assert.Equal(t, &last, store.Of(known))

	fresh, _ := tenanttest.New(t)
	strictest := store.Of(fresh)
	assert.True(t, strictest.Unknown)
	assert.Equal(t, []any{2.5, 3, 1, 1, int64(1)},
		[]any{strictest.RequestsPerSecond, strictest.RequestBurst, strictest.ColdStarts, strictest.Builds, strictest.Storage.Value()})
	assert.Equal(t, profile.Limits{Routes: 1000, Timers: 3, Watches: 100, OpenRequests: 3000, FunctionPods: 1000, CacheMiB: 32, LogLinesPerSecond: 1000, LogMiBPerDay: 100}, strictest.Limits)
}
