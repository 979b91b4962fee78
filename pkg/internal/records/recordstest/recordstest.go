// Package recordstest gives a test a database with the schema, and puts rows into it.
package recordstest

import (
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/testr"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/internal/database"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// Week is the usual retention.
const Week = 7 * 24 * time.Hour

// Open migrates the database at that URL, and returns a pool that lasts until the test ends.
func Open(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := database.Open(url, 8)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, database.Migrate(t.Context(), pool))
	return pool
}

// NewTenant makes up a tenant of that name.
func NewTenant(namespace string) records.Tenant {
	return records.Tenant{UID: uuid.NewUUID(), Namespace: namespace}
}

// Write runs a new writer, and returns once it has stored what add has given it.
func Write(t testing.TB, pool *pgxpool.Pool, add func(*records.Writer)) {
	t.Helper()
	writer, stop := Start(t, pool, testr.NewWithInterface(t, testr.Options{}))
	add(writer)
	stop()
}

// Start runs a new writer until stop is called or the test ends.
func Start(t testing.TB, pool *pgxpool.Pool, log logr.Logger) (writer *records.Writer, stop func()) {
	writer = records.NewWriter(pool, records.Options{Log: log, Interval: 10 * time.Millisecond, CloseTimeout: 20 * time.Second})
	stop = writer.Start()
	t.Cleanup(stop)
	return writer, stop
}
