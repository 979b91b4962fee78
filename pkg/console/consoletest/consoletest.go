// Package consoletest lets the console's tests, which are outside pkg, write records as the other roles do.
package consoletest

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
)

type (
	// Writer takes the rows.
	Writer = records.Writer
	// Tenant is whose a row is.
	Tenant = records.Tenant
	// TenantStatus is what the recorder has seen of a Namespace.
	TenantStatus = records.TenantStatus
	// Line is one of a function's log.
	Line = records.Line
	// Call is one that a router has passed on.
	Call = records.Call
	// AuditEntry is one change.
	AuditEntry = records.AuditEntry
)

// These are the constants that the tests need.
const (
	LevelError = records.LevelError
	Week       = recordstest.Week
)

// Open migrates the database at that URL, and returns a pool that lasts until the test ends.
func Open(t testing.TB, url string) *pgxpool.Pool { return recordstest.Open(t, url) }

// Write returns once the rows that add has given the writer are stored.
func Write(t testing.TB, pool *pgxpool.Pool, add func(*Writer)) { recordstest.Write(t, pool, add) }
