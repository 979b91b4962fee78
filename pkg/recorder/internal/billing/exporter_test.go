package billing_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/billing"
	"github.com/fission-mt/fission-mt/test/postgres"
)

var secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("a key of thirty-two bytes, truly"))

func TestTheWebhookGetsEachRowSignedUntilItTakesItAndAgainWhenItChanges(t *testing.T) {
	var database postgres.Server
	t.Cleanup(database.Close)
	pool, tenant, now := recordstest.Open(t, database.Database(t)), recordstest.NewTenant("a"), time.Now()
	calls := func(functions int) {
		recordstest.Write(t, pool, func(w *records.Writer) {
			w.Status(tenant, records.TenantStatus{Time: now, State: records.Active, Owner: "ann", Plan: "small"})
			for i := range functions {
				w.Call(tenant, &records.Call{Function: fmt.Sprint("f", i), Time: now, Ran: true})
			}
		})
	}
	calls(700)

	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	var mu sync.Mutex
	var ids []string
	var received []billing.Row
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, verifier.Verify(body, r.Header))
		ids = append(ids, r.Header.Get("Webhook-Id"))
		if len(ids) == 1 {
			http.Redirect(w, r, "/login", http.StatusFound)
			return
		}
		var message billing.Message
		assert.NoError(t, json.Unmarshal(body, &message))
		received = append(received, message.Data...)
	}))
	t.Cleanup(receiver.Close)
	webhook, err := billing.NewWebhook(receiver.URL, secret+"\n", 10*time.Millisecond)
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { billing.NewExporter(pool, webhook, logr.Discard(), nil).Run(t.Context()) })
	awaitAllSent := func() {
		require.Eventually(t, func() bool {
			var waiting bool
			return pool.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM records.usage WHERE NOT exported)").Scan(&waiting) == nil && !waiting
		}, time.Minute, 10*time.Millisecond)
	}

	awaitAllSent()
	calls(1)
	awaitAllSent()
	mu.Lock()
	defer mu.Unlock()
	require.Len(t, ids, 4)
	assert.Equal(t, ids[0], ids[1], "a retry is the same message")
	assert.Len(t, slices.Compact(ids), 3)
	require.Len(t, received, 701)
	assert.Equal(t, billing.Row{
		Party: query.Party{TenantUID: tenant.UID, Namespace: "a", Owner: "ann"}, Plan: "small", Function: "f0",
		Hour: now.Truncate(time.Hour).UTC(), Revision: 2, Usage: records.Usage{Invocations: 2},
	}, received[700])
}

func TestABadSettingIsNamedAndNotQuoted(t *testing.T) {
	for want, given := range map[string][2]string{
		"USAGE_WEBHOOK_URL":    {"billing.example.com/hunter2", secret},
		"USAGE_WEBHOOK_SECRET": {"https://billing.example.com", "hunter2"},
	} {
		_, err := billing.NewWebhook(given[0], given[1], time.Minute)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
